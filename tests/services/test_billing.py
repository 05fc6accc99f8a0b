"""A reply costs what its provider bills."""

import pytest

from debate import Reply
from debate_openai.backend import OpenAIBackend
from tests.services.loopback import CLAUDE, GEMINI, ask
from tests.services.wire import claude_message, completion, gemini_reply

CACHED = {"cached_tokens": 600, "cache_write_tokens": 300}
USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 10,
    "total_tokens": 1250,
    "prompt_tokens_details": CACHED,
}
BILLED = Reply(input_tokens=1000, output_tokens=100, cache_read_tokens=600, cache_write_tokens=300)
FRESH, WRITTEN, READ = 100, 300 * 1.25, 600 * 0.05


@pytest.mark.parametrize(
    ("route", "canned", "written", "tier"),
    [
        ("openai", completion("Hi", usage=USAGE, service_tier="flex"), 300, "flex"),
        ("langchain-openai", completion("Hi", usage=USAGE, service_tier="flex"), 300, "flex"),
        (
            CLAUDE,
            claude_message(
                [{"type": "text", "text": "Hi"}],
                input_tokens=100,
                output_tokens=250,
                cache_read_input_tokens=600,
                cache_creation_input_tokens=300,
            ),
            300,
            None,
        ),
        (
            GEMINI,
            gemini_reply(
                [{"text": "Hi"}],
                promptTokenCount=1000,
                cachedContentTokenCount=600,
                candidatesTokenCount=10,
                thoughtsTokenCount=240,
            ),
            0,
            None,
        ),
    ],
)
def test_every_billed_token_is_counted(service, route, canned, written, tier):
    service.script = [canned]
    reply = ask(service.backend(route))
    assert (reply.input_tokens, reply.output_tokens, reply.tier) == (1000, 250, tier)
    assert (reply.cache_read_tokens, reply.cache_write_tokens) == (600, written)


@pytest.mark.parametrize(
    ("tier", "rate"), [(None, 1), ("flex", 0.5), ("batch", 0.5), ("priority", 2)]
)
def test_listed_prices_and_the_configs_own_get_the_models_rates(service, tier, rate):
    reply = BILLED.model_copy(update={"tier": tier})
    listed = OpenAIBackend(model="gpt-6.1-terra")
    own = OpenAIBackend(
        model="gpt-6.1-terra", base_url=service.url, price={"input": 3, "output": 15}
    )
    for backend, (read, write) in ((listed, (1, 5)), (own, (3, 15))):
        dollars = ((FRESH + WRITTEN + READ) * read + 100 * write) / 1e6
        assert backend.cost_of(reply) == pytest.approx(dollars * rate)


def test_an_unlisted_model_gets_no_discount_unless_its_price_has_one(service):
    def cost(**price):
        return service.backend("openai", price={"input": 1e6, "output": 0} | price).cost_of(BILLED)

    assert cost() == pytest.approx(FRESH + WRITTEN + 600)
    assert cost(cache_read=0, cache_write=2e6) == pytest.approx(FRESH + 300 * 2)
    assert service.backend("openai").cost_of(BILLED) is None


def test_a_subclasss_list_price_is_kept(service):
    class Own(OpenAIBackend):
        def list_price(self, input_tokens, output_tokens):
            return input_tokens + 2 * output_tokens

    assert Own(model="gpt-6.1-terra").cost_of(BILLED) == pytest.approx(FRESH + WRITTEN + READ + 200)
