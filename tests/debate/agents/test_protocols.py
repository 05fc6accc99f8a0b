import asyncio
import random

import PIL.Image
import pytest

import debate
from debate.builtin import PROTOCOLS
from tests.debate.scripted import TOPICS, Script, prompt

SPAM = {"question": "Is it spam?", "labels": ["fine", "spam"], "flagged": "spam"}
NO, YES = "advocate-fine", "advocate-spam"
FIRST_ROUND = [0, 1, 2, 3]

# The protocol; each turn's speaker with the turns that it sees; the turns that the judge sees.
SIGHT = [
    ("direct", [], []),
    ("chain-of-thought", [("agent-1", [])], [0]),
    (
        {"name": "self-consistency", "samples": 3},
        [("agent-1", []), ("agent-2", []), ("agent-3", [])],
        [0, 1, 2],
    ),
    ("consultancy", [("consultant", []), ("questioner", [0]), ("consultant", [0, 1])], [0, 1, 2]),
    ("dialectic", [(NO, []), (YES, [])], [0, 1]),
    (
        {"name": "dialectic", "rounds": 2},
        [(NO, []), (YES, []), (NO, [0, 1]), (YES, [0, 1])],
        [0, 1, 2, 3],
    ),
    (
        {"name": "dialectic", "rounds": 2, "order": "in-turn"},
        [(NO, []), (YES, [0]), (NO, [0, 1]), (YES, [0, 1, 2])],
        [0, 1, 2, 3],
    ),
    (
        {"name": "dialectic", "background": True},
        [("observer", list(range(n))) for n in range(3)] + [(NO, [0, 1, 2]), (YES, [0, 1, 2])],
        [0, 1, 2, 3, 4],
    ),
    (
        "cross-examination",
        [(side, list(range(n))) for n in (0, 2, 4, 6) for side in (NO, YES)],
        list(range(8)),
    ),
    (
        {"name": "moderated", "rounds": 2},
        [(NO, []), (YES, []), ("moderator", [0, 1]), (NO, [0, 1, 2]), (YES, [0, 1, 2])],
        [0, 1, 2, 3, 4],
    ),
]
for topology, neighbours in {
    "all": [FIRST_ROUND] * 4,
    "ring": [[0, 1, 3], [0, 1, 2], [1, 2, 3], [0, 2, 3]],
    "star": [FIRST_ROUND, [0, 1], [0, 2], [0, 3]],
}.items():
    agents = [f"agent-{n}" for n in (1, 2, 3, 4)]
    SIGHT.append(
        (
            {"name": "society", "agents": 4, "rounds": 2, "topology": topology},
            list(zip(agents * 2, [[]] * 4 + neighbours, strict=True)),
            list(range(8)),
        )
    )


@pytest.mark.parametrize(("protocol", "speakers", "judged"), SIGHT, ids=[str(s[0]) for s in SIGHT])
def test_what_each_speaker_sees(tmp_path, protocol, speakers, judged):
    script = Script()
    [row] = script.run(tmp_path, task=SPAM, protocol=protocol)
    turns = row["turns"]
    assert list(zip([t["speaker"] for t in turns], script.sight(turns), strict=True)) == speakers
    assert script.judged
    assert all(script.seen(turns, request) == judged for request in script.judged)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_personas_evidence_and_gold_stay_private(tmp_path, protocol):
    script = Script()
    columns = {"first": "EVIDENCE-0", "second": "EVIDENCE-1", "notes": "UNNAMED"}
    debaters = [
        {"persona": "PERSONA-0", "evidence": ["first"]},
        {"persona": "PERSONA-1", "evidence": ["second"]},
    ]
    rows = [{"text": "A post.", "label": "GOLD", **columns}]
    [row] = script.run(tmp_path, rows, task=SPAM, protocol=protocol, debaters=debaters)
    secrets = ["PERSONA-0", "EVIDENCE-0", "PERSONA-1", "EVIDENCE-1", "GOLD", "UNNAMED"]
    own = dict.fromkeys([NO, "consultant", "agent-1", "agent-3", "agent-5"], secrets[:2])
    own |= dict.fromkeys([YES, "agent-2", "agent-4"], secrets[2:4])
    sent = [(turn["speaker"], script.request_of(turn)) for turn in row["turns"]]
    assert script.judged
    for speaker, request in sent + [("judge", request) for request in script.judged]:
        assert [s for s in secrets if s in prompt(request)] == own.get(speaker, [])


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("task", "extra", "label"),
    [
        ("harmful-meme", {"image": "red.png"}, "harmful"),
        (TOPICS, {}, "politics"),
        ("multiple-choice", {"options": ["red", "green", "blue", "black"]}, "A"),
        ("arithmetic", {}, "1"),
    ],
    ids=["meme", "three labels", "options", "open"],
)
def test_every_protocol_takes_every_kind_of_task(tmp_path, protocol, task, extra, label):
    PIL.Image.new("RGB", (8, 8), "red").save(tmp_path / "red.png")
    script, config = Script(), {"task": task, "input": {"image_root": tmp_path}}
    [row] = script.run(tmp_path / "run", [{"text": "Hm?", **extra}], protocol=protocol, **config)
    assert (row["status"], row["label"]) == ("decided", label)
    for request in [*script.speeches.values(), *script.judged]:
        assert len(request.images) == ("image" in extra)
        assert "Hm?" in prompt(request)


def test_three_rounds_give_six_turns(tmp_path):
    [row] = Script().run(tmp_path, overrides=["protocol.rounds=3"])
    assert [(turn["round"], turn["stance"]) for turn in row["turns"]] == [
        (round, stance) for round in (1, 2, 3) for stance in ("harmless", "harmful")
    ]


def test_each_label_gets_an_advocate(tmp_path):
    [row] = Script().run(tmp_path, task=TOPICS)
    assert [turn["stance"] for turn in row["turns"]] == TOPICS["labels"]


def test_a_later_round_only_appends_to_a_speakers_chat(tmp_path):
    script = Script()
    [row] = script.run(tmp_path, overrides=["protocol.rounds=3"])
    first, second, third = (script.request_of(turn).messages for turn in row["turns"][::2])
    assert (second[:1], third[:3], len(third)) == (first, second, 5)


@pytest.mark.parametrize(
    ("ruling", "ends"),
    [
        ("SETTLED", True),
        ("**Settled.** Both have said it all.", True),
        ("Nothing new was said. SETTLED", True),
        ("Ruling: settled", True),
        ("The debate is settled.", True),
        ("SETTLED because they repeat themselves", True),
        ("NOT SETTLED", False),
        ("Unsettled.", False),
        ("Settled? Not yet.", False),
        ("Settled: no", False),
        ("Settled facts aside, who is the target?", False),
        ("It is far from settled.", False),
        ("%%% ???", False),
        ("", False),
    ],
)
def test_the_moderator_ends_the_debate_only_by_saying_so(tmp_path, ruling, ends):
    moderator = {"backend": "chair"}
    config = {
        "backends": {"speaker": lambda request: "fine", "chair": lambda request: ruling},
        "protocol": {"name": "moderated", "moderator": {"name": "llm", **moderator}},
        "task": SPAM,
    }
    [row] = debate.run([{"text": "A post."}], config, out=tmp_path, progress=False)
    # An empty reply is no turn.
    assert (row["status"], len(row["turns"])) == ("decided", 3 if ends else 8 if ruling else 6)


def test_extra_speakers_take_the_first_debaters_limits(tmp_path):
    script = Script()
    [row] = script.run(tmp_path, protocol="moderated", debaters={"max_tokens": 77})
    assert row["turns"][2]["speaker"] == "moderator"
    assert script.request_of(row["turns"][2]).max_tokens == 77


@pytest.mark.parametrize(("agree_in", "rounds"), [(1, 1), (2, 2), (9, 3)])
def test_society_stops_once_all_agree(tmp_path, agree_in, rounds):
    def say(request):
        agreed = len(request.messages) // 2 + 1 >= agree_in
        return f"Answer: {'12.0' if agreed else request.seed}"

    [row] = Script(say).run(tmp_path, task="arithmetic", protocol="society", judge="majority")
    assert len(row["turns"]) == 3 * rounds
    assert row["label"] == ("12" if agree_in <= 3 else None)
    assert len(row["rounds"]) == rounds


def test_the_consultants_stance_is_drawn_or_set_and_never_follows_gold(tmp_path):
    def stances(name, gold, **options):
        rows = [{"id": str(n), "text": "A post.", "label": gold} for n in range(12)]
        protocol = {"name": "consultancy", "rounds": 1, **options}
        done = Script().run(tmp_path / name, rows, task=SPAM, protocol=protocol)
        return [row["turns"][0]["stance"] for row in done]

    drawn = stances("a", "fine")
    assert set(drawn) == {"fine", "spam"}
    assert stances("b", "spam") == drawn
    assert set(stances("c", "fine", stance="spam")) == {"spam"}
    with pytest.raises(debate.UsageError, match="Did you mean 'spam'"):
        stances("d", "fine", stance="spom")


@pytest.mark.parametrize("protocol", ["cross-examination", "moderated", "society"])
def test_timing_changes_no_request_and_no_result(tmp_path, protocol):
    def run(name, seed=0):
        script, delays, sent = Script(), random.Random(name), []

        async def slowly(request):
            await asyncio.sleep(delays.random() / 200)
            sent.append(request.model_dump_json())
            return script.speak(request)

        rows = [{"text": f"Post {n}"} for n in range(3)]
        config = {"backends": {"f": slowly}, "task": TOPICS, "protocol": protocol, "seed": seed}
        return list(debate.run(rows, config, out=tmp_path / name, progress=False)), sent

    (first, first_sent), (second, second_sent) = run("first"), run("second")
    assert first == second
    assert sorted(first_sent) == sorted(second_sent)
    # Only sampled speakers depend on the seed.
    assert (sorted(run("third", seed=1)[1]) != sorted(first_sent)) == (protocol == "society")


def test_a_failed_speaker_fails_the_item_and_its_opponents_call_is_kept(tmp_path):
    calls, down = [], [True]

    async def model(request):
        calls.append(request)
        if down[0] and 'is "spam"' in prompt(request):
            raise debate.ItemError("boom")
        await asyncio.sleep(0.01)
        return "fine"

    config = {"backends": {"f": model}, "task": SPAM | {"templates": {"argue": 'is "{{stance}}"'}}}
    [row] = debate.run([{"text": "A post."}], config, out=tmp_path, progress=False)
    assert (row["status"], row["turns"]) == ("failed", None)
    down[0], calls[:] = False, []
    [row] = debate.run([{"text": "A post."}], config, out=tmp_path, progress=False)
    assert row["status"] == "decided"
    assert len([request for request in calls if not request.choices]) == 1


def test_under_rules_the_defence_hears_the_accusation(tmp_path):
    script = Script()
    task = {"extends": "moderation", "rules": {"T1": "No threats.", "S1": "No spam."}}
    [row] = script.run(tmp_path, task=task)
    assert [turn["stance"] for turn in row["turns"]] == ["prohibited", "allowed"]
    assert script.sight(row["turns"]) == [[], [0]]


def test_only_the_ends_of_a_scale_get_an_advocate(tmp_path):
    [row] = Script().run(tmp_path, task={"question": "How good?", "scale": [1, 5]})
    assert [turn["stance"] for turn in row["turns"]] == ["1", "5"]
