from types import SimpleNamespace

from debate import Item
from debate_judges.trained.reasoner import Reasoner
from debate_judges.writer import ReasonWriter


def test_it_reads_only_its_own_columns_and_in_its_own_order():
    network = SimpleNamespace(language=SimpleNamespace(config=SimpleNamespace(eos_token_id=1)))
    network.token_limit = int
    reasoner = Reasoner(ReasonWriter(), network, None, None, 0)
    evidence = {"tags": "red", "a_debaters_secret": "no", "entities": "cats"}
    passages = reasoner.passages(Item(id="1", text="a post", evidence=evidence))
    assert passages == ["text: a post", "entities: cats", "tags: red"]
