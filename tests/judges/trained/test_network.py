import pytest
import torch
import transformers

import debate
from debate_judges.fusion import FusionJudge
from debate_judges.trained.encoding import encode, loss_note
from debate_judges.trained.labeller import Labelling, new_labeller
from debate_judges.trained.loop import Trainer
from debate_judges.trained.network import FusedNetwork, load_network
from tests.judges.trained import tiny

ROWS = [[8, 9, 10, 11, 12, 13, 14, 1], [15, 16, 1]]


def fused(models, name="t5", *, awake=True):
    torch.manual_seed(1)
    kind = "Seq2SeqLM" if "t5" in name else "SequenceClassification"
    language = getattr(transformers, f"AutoModelFor{kind}").from_pretrained(models[name])
    network = FusedNetwork(language, transformers.AutoTokenizer.from_pretrained(models[name]))
    fusion = network.add_fusion(patch_width=12, head_width=None)
    network.scale_fusion(ROWS)
    for head in fusion.heads if awake else ():
        torch.nn.init.normal_(head.output.weight)
    return network.eval().requires_grad_(False)


def output(network, rows, patches):
    inputs = network.inputs(rows, patches)
    if not network.generates:
        return network.classify(inputs)
    return network.likelihoods(network.encode(inputs), inputs.mask, [[5, 1]] * len(rows))


@pytest.fixture
def patches():
    return list(torch.randn(2, 5, 12, generator=torch.Generator().manual_seed(0)))


def test_each_layer_matches_equations_4_and_5(models, patches):
    network = fused(models)
    encoder, ids = network.encoder, torch.tensor(ROWS[:1])
    image = patches[0] @ network.fusion.project.weight.T
    states, bias = encoder.embed_tokens(ids), None
    for layer, head in zip(encoder.block, network.fusion.heads, strict=True):
        w_q, w_k, w_v = head.query.weight.T / head.scale, head.key.weight.T, head.value.weight.T
        w_o = head.output.weight.T * head.scale
        attended = torch.softmax((states @ w_q) @ (image @ w_k).T / 16**0.5, -1) @ (image @ w_v)
        plain, bias, _ = layer(states, None, bias)
        states = plain + attended @ w_o
    found = network.encode(network.inputs(ROWS[:1], patches[:1]))
    torch.testing.assert_close(found, encoder.final_layer_norm(states), atol=1e-4, rtol=1e-4)
    assert not torch.allclose(found, encoder(ids).last_hidden_state, atol=0.1)


def test_with_zero_output_projections_it_is_plain_t5(models, patches):
    plain = transformers.AutoModelForSeq2SeqLM.from_pretrained(models["t5"])
    loss = plain(input_ids=torch.tensor(ROWS[:1]), labels=torch.tensor([[5, 1]])).loss
    found = output(fused(models, awake=False), ROWS[:1], patches[:1])
    torch.testing.assert_close(found[0], -2 * loss)


@pytest.mark.parametrize("name", ["t5", "mt5", "roberta"])
def test_padding_and_a_neighbour_with_an_image_change_nothing(models, patches, name):
    network = fused(models, name)
    for images in (patches, [patches[0], None]):
        alone = [output(network, [row], [image]) for row, image in zip(ROWS, images, strict=True)]
        together = output(network, ROWS, images)
        torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["t5", "mt5", "roberta"])
def test_logits_survive_save_and_load(models, patches, name, tmp_path):
    network = fused(models, name)
    network.save(tmp_path)
    loaded = load_network(tmp_path, "cpu")
    torch.testing.assert_close(output(loaded, ROWS, patches), output(network, ROWS, patches))
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


def test_the_vision_tower_gets_no_gradient_and_all_else_learns(models, tmp_path):
    judge = FusionJudge(model=models["t5"], vision=models["siglip"], training=tiny.schedule(9))
    examples = [
        debate.Example(
            item=debate.Item(id=r["id"], text=r["text"], image=debate.Image.from_path(r["image"])),
            gold=r["label"],
        )
        for r in tiny.posts(tmp_path / "images", 4)
    ]
    job = debate.TrainingJob(debate.load_task(tiny.TASK), examples, examples, tmp_path, tmp_path)
    labeller = new_labeller(judge, job)
    objective = Labelling(labeller, job)
    trainer = Trainer(labeller.network, objective, judge.training, job)
    trainer.step(range(4), objective.start_epoch(None))
    objective.losses([0, 1]).sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in labeller.network.fusion.parameters())
    tower = list(labeller.sight.towers.model.parameters())
    assert tower
    assert not any(weight.requires_grad or weight.grad is not None for weight in tower)


def test_long_passages_are_cut_evenly_and_counted():
    tokenizer = tiny.tokenizer()
    [encoded] = encode(tokenizer, [["cats zebra", "kind " * 50, "cruel " * 30]], 25)
    words = tokenizer.decode(encoded.ids).replace("</s>", " | ").split()
    assert [words.count(word) for word in ("kind", "cruel", "|")] == [10, 10, 3]
    assert (len(encoded.ids), encoded.cut, encoded.unknown) == (25, 60, 1)
    assert "70.59% were cut and 1.18% are unknown" in loss_note([encoded])


@pytest.mark.model
def test_a_marker_in_the_text_stays_text():
    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    [encoded] = encode(tokenizer, [["a </s> b <pad> <extra_id_0>"]], 64)
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    assert [id for id in encoded.ids if id in special] == [tokenizer.eos_token_id]
