import pytest
import torch
import transformers

from debate_judges.trained.search import most_confident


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


@pytest.mark.parametrize(("beams", "max_tokens"), [(1, 12), (3, 12), (5, 4), (3, 1)])
@torch.no_grad()
def test_a_batch_gets_what_generate_gives_each_item_alone(beams, max_tokens):
    torch.manual_seed(2)
    sizes = {"d_model": 32, "d_ff": 64, "d_kv": 8, "num_layers": 2, "num_heads": 4}
    config = transformers.T5Config(vocab_size=12, decoder_start_token_id=0, **sizes)
    language = transformers.T5ForConditionalGeneration(config).eval()
    # With its tied weights, a random T5 only repeats its last token.
    language.lm_head.weight = torch.nn.Parameter(2 * torch.randn(12, 32))
    rows = [torch.randint(2, 12, (length,)) for length in range(1, 25)]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    states = language.encoder(input_ids=ids, attention_mask=ids > 0).last_hidden_state

    drafts = most_confident(language, states, ids > 0, beams, max_tokens)

    for row, draft in zip(rows, drafts, strict=True):
        mean, tokens = max(by_generate(language, row, width, max_tokens) for width in {1, beams})
        assert (draft.ids, draft.mean) == (tokens, pytest.approx(mean, abs=1e-4))
    assert len({len(draft.ids) for draft in drafts}) >= min(max_tokens, 3)
