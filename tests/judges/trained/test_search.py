import math
from collections import Counter

import pytest
import torch
import transformers

from debate_judges.trained.agreement import most_agreed
from debate_judges.trained.search import MIN_SAMPLED_PROBABILITY, write_drafts


def by_generate(language, ids, beams, max_tokens):
    output = language.generate(
        ids[None],
        num_beams=beams,
        early_stopping=beams > 1,
        max_new_tokens=max_tokens,
        output_scores=True,
        return_dict_in_generate=True,
    )
    chosen = getattr(output, "beam_indices", None)
    scores = language.compute_transition_scores(
        output.sequences, output.scores, chosen, normalize_logits=chosen is None
    )
    return float(scores.mean()), tuple(output.sequences[0, 1:].tolist())


@pytest.fixture
@torch.no_grad()
def encoded():
    torch.manual_seed(2)
    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "num_heads": 4}
    config = transformers.T5Config(vocab_size=12, decoder_start_token_id=0, **sizes)
    language = transformers.T5ForConditionalGeneration(config).eval()
    # With its tied weights, a random T5 only repeats its last token.
    language.lm_head.weight = torch.nn.Parameter(2 * torch.randn(12, 32))
    rows = [torch.randint(2, 12, (length,)) for length in range(1, 25)]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    states = language.encoder(input_ids=ids, attention_mask=ids > 0).last_hidden_state
    return language, rows, states, ids > 0


@pytest.mark.parametrize(("beams", "max_tokens"), [(1, 12), (3, 12), (5, 4), (3, 1)])
@torch.no_grad()
def test_a_batch_gets_what_generate_gives_each_item_alone(encoded, beams, max_tokens):
    language, rows, states, mask = encoded

    drafts = [each.best() for each in write_drafts(language, states, mask, beams, 0, max_tokens)]

    for row, draft in zip(rows, drafts, strict=True):
        mean, tokens = max(by_generate(language, row, width, max_tokens) for width in {1, beams})
        assert (draft.ids, draft.mean) == (tokens, pytest.approx(mean, abs=1e-4))
    assert len({len(draft.ids) for draft in drafts}) >= min(max_tokens, 3)


@torch.no_grad()
def test_samples_are_the_same_in_a_batch_as_alone_and_leave_the_searches_as_they_were(encoded):
    language, _, states, mask = encoded

    def ids(drafts):
        return [draft.ids for draft in drafts]

    together = write_drafts(language, states, mask, 3, 16, 8)
    unsampled = write_drafts(language, states, mask, 3, 0, 8)
    for n, found in enumerate(together):
        [alone] = write_drafts(language, states[[n]], mask[[n]], 3, 16, 8)
        assert len(found.sampled) == 16
        assert ids(found.sampled) == ids(alone.sampled)
        assert ids(found.searched) == ids(alone.searched) == ids(unsampled[n].searched)
    assert any(len(set(ids(found.sampled))) > 4 for found in together)


@torch.no_grad()
def test_samples_follow_the_models_probabilities(encoded):
    language, rows, states, mask = encoded
    for row, found in zip(rows, write_drafts(language, states, mask, 1, 200, 1), strict=True):
        logits = language(row[None], decoder_input_ids=torch.tensor([[0]])).logits
        chances = logits[0, 0].softmax(-1)
        likely = chances * (chances >= MIN_SAMPLED_PROBABILITY)
        counts = Counter(draft.ids[0] for draft in found.sampled)
        expected = (200 * likely / likely.sum()).tolist()
        assert [counts[token] for token in range(12)] == pytest.approx(expected, abs=1.01)
        first = found.sampled[0]
        assert math.exp(first.likelihood) == pytest.approx(chances.tolist()[first.ids[0]], rel=1e-3)


def test_the_draft_that_shares_most_wins_over_the_commonest():
    samples = [(9, 9, 9), (9, 9, 9), (1, 2, 3, 4), (1, 2, 3, 5), (1, 2, 3, 6), (7, 1, 2, 3)]
    assert most_agreed(samples, samples)[:3] == (1, 2, 3)
