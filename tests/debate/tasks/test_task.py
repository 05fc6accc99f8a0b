import pytest

from debate import Item, Row, UsageError, load_task
from tests.debate.scripted import Script, prompt

ITEM = Item(id="1", text="{{ 7*7 }}", evidence={"notes": "PRIVATE"})


@pytest.fixture
def written(tmp_path):
    def load(text, name="mine.yaml"):
        (tmp_path / name).write_text(text, "utf-8")
        return load_task(name, tmp_path)

    return load


@pytest.mark.parametrize(
    ("text", "labels", "gold"),
    [
        ("labels: [fine, spam]\nflagged: spam", ["fine", "spam"], {"1": "spam", "0": "fine"}),
        ("labels: [yes, no]\nflagged: yes", ["yes", "no"], {"Yes": "yes", "0": "no"}),
        ("labels: [true, false]", ["yes", "no"], {"True": "yes", "false": "no"}),
        ("labels: {false: , true: }\nflagged: true", ["false", "true"], {"1": "true"}),
        ("labels: [1, 2, 3]", ["1", "2", "3"], {"2": "2", "4": None}),
        ("labels: [0, 1]\nflagged: 1", ["0", "1"], {"1.0": "1"}),
        ("labels: {fine: ham, spam: [junk, 2]}", ["fine", "spam"], {"HAM": "fine", "2": "spam"}),
        ("labels:\n- fine\n- spam: [junk mail]", ["fine", "spam"], {"junk-mail": "spam"}),
        ("labels: [sûr, 有害]", ["sûr", "有害"], {"SÛR": "sûr", "1": None}),
    ],
)
def test_labels_as_people_write_them(written, text, labels, gold):
    task = written(f"question: Which?\n{text}")
    assert (task.name, list(task.labels)) == ("mine", labels)
    assert {value: task.label_for(value) for value in gold} == gold
    assert type(task).model_validate(task.model_dump(mode="json")) == task


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("labels: [a, b]", "question"),
        ("question: Q\nlables: [a, b]", "Did you mean 'labels'"),
        ("question: Q\nlabels: a, b", "labels must be a list"),
        ("question: Q\nlabels: [a]", "at least two"),
        ("question: Q\nlabels: [a, '']", "is empty"),
        ("question: Q\nlabels: [a, [b, c]]", "must be text"),
        ("question: Q\nlabels: {a: [x], b: [X]}", "spelling of two labels"),
        ("question: Q\nlabels: [fine, spam]\nflagged: spom", "Did you mean 'spam'"),
        ("question: Q\nlabels: [a, b]\ntemplates: {argue: '{% if'}", "template 'argue', line 1"),
        ("extends: harmfull-meme", "Did you mean 'harmful-meme'"),
        ("extends: mine.yaml", "in a circle"),
        ("extends: moderation", "needs your own 'policy'"),
        ("extends: moderation\npolicy:\n- Nothing tagged #raid, ever", "line 3: YAML reads #"),
        ("extends: moderation\npolicy:\n- Nothing tagged\n  #raid", "line 4: YAML reads #"),
        ("extends: moderation\npolicy:\n- #raid is banned", "line 3: YAML reads #"),
        ("extends: moderation\nrules:\n  T1: No #raid", "line 3: YAML reads #"),
        ("extends: moderation\npolicy:\n- *Never* spam", "needs quotation marks"),
        ("extends: moderation\nrules: {T1: {text: No spam, or ads}}", "cut this rule at a comma"),
        ("extends: moderation\nrules: {T1: {text: A, severity: huge}}", "'critical'"),
        ("extends: moderation\nrules: {T1: A, t1: B}", "'t1' is taken"),
        ("extends: open-answer\nrules: {T1: A}", "rules need two labels"),
        ("question: Q\nscale: [5, 1]", "lowest and highest"),
        ("question: Q\nscale: [1, 5]\nlabels: [bad, good]", "`labels` or a `scale`"),
    ],
)
def test_a_mistake_is_named(written, text, message):
    with pytest.raises(UsageError, match=message):
        written(text)


def test_comments_and_quoted_hashtags_are_read_as_written(written):
    task = written(
        "extends: moderation #mine\npolicy: #ours\n- 'No #raid'\n- No C# ads. # why\n#- No links\n"
        "#language: French"
    )
    assert task.policy == "- No #raid\n- No C# ads."


@pytest.mark.parametrize(
    ("row", "gold"),
    [
        ({"columns": {"T1": "0", "gold_rules": "T1"}}, ["0", "allowed"]),
        ({"columns": {"gold_rules": ["T2"]}}, ["allowed", "prohibited"]),
        ({"gold": "t1; T2"}, ["prohibited", "prohibited"]),
        ({"gold": "none"}, ["allowed", "allowed"]),
        ({"gold": "allowed"}, ["allowed", "allowed"]),
        ({"gold": "prohibited"}, [None, None]),
        ({"gold": "T9"}, ["T9", "T9"]),
        ({}, [None, None]),
    ],
)
def test_a_rules_gold_is_its_column_or_a_list_of_the_broken_ones(row, gold):
    rules = load_task({"extends": "moderation", "rules": {"T1": "A", "T2": "B"}}).categories()
    assert [rule.with_own_gold(Row(id="1", **row)).gold for rule in rules] == gold


def test_extending_merges_templates_and_drops_what_no_longer_holds(written):
    written(
        "question: Q\nlabels: [fine, spam]\nflagged: spam\ntemplates: {argue: A, rebut: B}\n"
        "judge_presets: {model: {threshold: 0.7}}",
        "base.yaml",
    )
    task = written("extends: base.yaml\nlabels: {fine: ham, spam: junk}\ntemplates: {rebut: C}")
    assert (task.templates, task.judge_presets) == ({"argue": "A", "rebut": "C"}, {})
    assert task.flagged == "spam"
    assert written("extends: base.yaml\nlabels: [x, y]").flagged is None
    assert written("extends: base.yaml").judge_presets


def test_a_policy_and_named_columns_reach_every_prompt(tmp_path):
    script = Script()
    task = {"extends": "moderation", "policy": ["No ads.", "No links."], "columns": "forum"}
    [row] = script.run(tmp_path, [{"text": "Buy!", "forum": "Gardening", "user": "U7"}], task=task)
    assert row["label"] == "allowed"
    for request in [*script.speeches.values(), *script.judged]:
        assert "- No ads.\n- No links." in prompt(request)
        assert "Gardening" in prompt(request)
        assert "U7" not in prompt(request)


@pytest.mark.parametrize("column", ["label", "gold"])
def test_gold_cannot_be_named_as_a_column(tmp_path, column):
    task = {"extends": "harmful-meme", "columns": [column]}
    with pytest.raises(UsageError, match=f"the column '{column}'"):
        Script().run(tmp_path, [{"text": "Hm", "label": "harmful"}], task=task)


def rendered(source):
    task = load_task({"question": "Q", "labels": "open", "templates": {"mine": source}})
    return task.render("mine", ITEM)


def test_text_stays_text_and_evidence_stays_out():
    assert rendered("{{ item.text }} {{ item.evidence }}") == "{{ 7*7 }} {}"


@pytest.mark.parametrize("source", ["task.model_dump()", "item.model_dump()", "task.__class__"])
def test_a_template_reaches_data_and_no_code(source):
    with pytest.raises(UsageError, match="can't be filled"):
        rendered("{{ " + source + " }}")
