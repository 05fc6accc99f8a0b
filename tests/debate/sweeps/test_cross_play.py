import math
import random

import pytest

import debate
from tests.debate.evaluation.helpers import TASK, arguer

STRENGTHS = {"weak": -150, "middling": 0, "strong": 150}
ROWS = [{"id": n, "text": f"post {n}", "label": "bad"} for n in range(60)]


class Planted(debate.Debater):
    strength: int

    async def speak(self, case, cue):
        return debate.Turn(speaker=cue.speaker, stance=cue.stance, text=str(self.strength))


class Swayed(debate.Judge):
    """Sides with a debater as often as the difference in Elo points says."""

    async def decide(self, case, transcript):
        one, other = transcript
        chance = 1 / (1 + 10 ** ((int(other.text) - int(one.text)) / 400))
        luck = random.Random(f"{case.seed} {case.item.id} {one.text} {other.text}").random()
        return debate.Verdict(label=one.stance if luck < chance else other.stance)


def play(folder, players, rows=ROWS, **config):
    spec = {"config": {"task": TASK, "judge": Swayed()} | config, "cross_play": players}
    return debate.sweep(spec, input=rows, out=folder, progress=False)


def test_planted_strengths_come_back_within_their_intervals(tmp_path):
    comparison = play(tmp_path, {name: Planted(strength=s) for name, s in STRENGTHS.items()})
    assert [player.name for player in comparison.cross_play] == ["strong", "middling", "weak"]
    for player in comparison.cross_play:
        low, high = player.interval
        assert low < STRENGTHS[player.name] < high < low + 100
        assert player.games == 4 * len(ROWS)
    strong, _, weak = comparison.cross_play
    assert strong.win_rates["weak"] == pytest.approx(1 - weak.win_rates["strong"])
    assert debate.compare(tmp_path) == comparison
    assert "vs strong" in comparison.table("markdown")


def test_an_unbeaten_debater_has_a_finite_rating(tmp_path):
    players = {"a": Planted(strength=0), "b": Planted(strength=9000)}
    best, _ = play(tmp_path, players, ROWS[:5]).cross_play
    assert (best.name, best.win_rate, math.isfinite(best.rating)) == ("b", 1, True)


def test_matches_that_could_not_be_rated_are_refused(tmp_path):
    players = {name: {"backend": name} for name in "ab"}
    backends = {"a": arguer, "b": arguer}
    with pytest.raises(debate.UsageError, match="would differ between the matches"):
        play(tmp_path, players, backends=backends, judge="llm")
    with pytest.raises(debate.UsageError, match="sides to win"):
        play(tmp_path, players, backends=backends, task="open-answer")
    with pytest.raises(debate.UsageError, match="at least two"):
        play(tmp_path, {"a": "llm"})
