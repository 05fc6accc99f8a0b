from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import debate
from tests.debate.harness import Model, config
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder

HOSTED = {"provider": "openai", "model": "m", "base_url": "http://127.0.0.1:1/v1"}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("protocl=direct", "Unknown key 'protocl'. Did you mean 'protocol'?"),
        ("protocol.round=2", "Unknown key 'protocol.round'. Did you mean 'rounds'?"),
        ("protocol=dialetic", "Did you mean 'dialectic'?"),
        ("backends.m.concurency=2", "Did you mean 'concurrency'?"),
        ("backends.m.price.inptu=2", "Did you mean 'input'?"),
        ("backends.spare={provider: openai, model: m, timout: 1}", "Did you mean 'timeout'?"),
        ("backends.other.model=x", "backends.other needs a 'provider'"),
        ("budget.call=1", "Did you mean 'calls'?"),
        ("judge.backend=mm", "`backends` has no 'mm'. Did you mean 'm'?"),
        ("debaters.backend=[m]", "must be the name of an entry"),
        ("debaters=[]", "`debaters` is empty"),
        ("backends.m.concurrency=0", "backends.m.concurrency: Input should be greater than 0"),
        ("task.labels.2=x", "a list of 2, numbered from 0"),
        ("seed", "KEY=VALUE"),
        ("seed=[", "not valid YAML"),
    ],
)
def test_a_mistake_is_named(override, message):
    with pytest.raises(debate.UsageError) as caught:
        debate.load_config(config(HOSTED), [override])
    assert message in str(caught.value)


def test_set_reads_yaml_expands_short_forms_and_leaves_the_callers_mapping_alone():
    data = config(HOSTED, protocol="society", debaters=[{"persona": "a"}, "llm"])
    before = yaml.safe_dump(data)
    overrides = ["protocol.rounds=4", "debaters.1.persona=b=c", "judge=null", "budget={calls: 5}"]
    loaded = debate.load_config(data, overrides).describe()
    assert (loaded["protocol"]["name"], loaded["protocol"]["rounds"]) == ("society", 4)
    assert [debater["persona"] for debater in loaded["debaters"]] == ["a", "b=c"]
    assert (loaded["judge"]["order"], loaded["budget"]["calls"]) == ("both", 5)
    assert yaml.safe_dump(data) == before


def test_overrides_reach_into_functions_and_objects():
    model = Model()
    for entry, retries in ((model, 10), (debate.FunctionBackend(function=model, retries=1), 1)):
        backend = debate.load_config(config(entry), {"backends.m.concurrency": 2}).backends["m"]
        assert (backend.function, backend.concurrency, backend.retries) == (model, 2, retries)


def test_the_first_backend_of_your_own_debates_and_judges():
    loaded = debate.load_config({"backends": {"mine": HOSTED, "spare": HOSTED}})
    assert (list(loaded.backends), loaded.default_backend) == (["mine"], "mine")
    assert loaded.judge.backend is None


def test_the_embedded_model_can_debate_before_a_hosted_judge():
    data = {"backends": {"mine": HOSTED}, "judge": {"backend": "mine"}}
    loaded = debate.load_config(data, "debaters.backend=embedded")
    assert set(loaded.backends) == {"embedded", "mine"}
    assert loaded.debaters[0].max_tokens == debate.load_config().debaters[0].max_tokens


def test_no_config_is_the_local_preset():
    assert debate.load_config().identity() == debate.load_config(debate.init()).identity()


def test_paths_start_from_the_config_file():
    Path("project").mkdir()
    Path("project/mine.yaml").write_text("question: Why?\nlabels: [a, b]\n")
    data = config(HOSTED, task="mine.yaml", input={"image_root": "pictures"})
    Path("project/c.yaml").write_text(yaml.safe_dump(data))
    loaded = debate.load_config("project/c.yaml")
    assert (loaded.task.name, loaded.input.image_root) == ("mine", Path("project/pictures"))


def test_a_class_that_is_not_a_finished_judge_is_refused():
    with pytest.raises(debate.UsageError, match="must define decide"):
        debate.load_config(config(HOSTED, judge=debate.Judge))
    with pytest.raises(debate.UsageError, match=r"subclass of debate\.Judge"):
        debate.load_config(config(HOSTED, judge=print))


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\nseed: 2", "line 2.*given twice"),
        ("- a", "key: value"),
        ("api_key: [sk-secret", "not valid YAML"),
        ("seed: sk-secret", "seed: Input should be a valid integer"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("[" * 2000, "nested too deeply"),
        (BOMB, "limit of 100,000 values"),
        ("#" * 2**21, "limit of 1 MB"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_without_quoting_it(text, message):
    Path("c.yaml").write_text(text)
    with pytest.raises(debate.UsageError, match=message) as caught:
        debate.load_config("c.yaml")
    assert "sk-secret" not in str(caught.value)


SECTIONS = ["task", "backends", "debaters", "protocol", "judge", "enrichers", "input", "budget"]
STEPS = ["name", "backend", "m", "embedded", "provider", "model", "0", "rounds", "labels", ""]
VALUES = ["1", "null", "[]", "{}", "[1]", "[null]", "{a: 1}", "llm", "true", "m"]


@given(
    st.sampled_from(SECTIONS),
    st.lists(st.sampled_from(STEPS), max_size=2),
    st.sampled_from(VALUES),
)
@settings(
    derandomize=True, max_examples=200, deadline=None, suppress_health_check=list(HealthCheck)
)
def test_any_override_gives_a_config_or_a_usage_error(section, steps, value):
    try:
        loaded = debate.load_config(config(HOSTED), [f"{'.'.join([section, *steps])}={value}"])
    except debate.UsageError:
        return
    assert loaded.identity()["task"]["name"]
