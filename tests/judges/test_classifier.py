"""Other people's classifiers as judges: tiny real models, whose weights are set by hand."""

import pytest
from PIL import Image

import debate
from debate_judges.classifier_labels import LabelMap, for_task

TASK = {
    "name": "posts",
    "question": "Is it harmful?",
    "labels": {"harmless": ["safe", "0"], "harmful": ["toxic", "1"]},
    "flagged": "harmful",
}
SCORES = {"hate": 0.5, "rude": 0.3, "fine": 0.2}


def mapped(given, scores=SCORES, independent=False, task=TASK):
    task = debate.Task.model_validate(task).categories()[0]
    return LabelMap.of(for_task(given, task), task, "m", scores, independent).probabilities(scores)


@pytest.mark.parametrize(
    ("given", "scores", "independent", "harm"),
    [
        ({"harmful": ["hate", "rude"]}, SCORES, False, 0.8),
        ({"harmless": ["fine", "rude"]}, SCORES, False, 0.5),
        ({"posts": ["rude"]}, SCORES, False, 0.3),
        ({"harmful": ["hate", "rude"]}, SCORES, True, 0.5),
        ({"harmless": ["fine"]}, SCORES, True, 0.8),
        ({}, {"TOXIC": 0.7, "Safe": 0.3}, False, 0.7),
    ],
)
def test_scores_become_the_tasks_probabilities(given, scores, independent, harm):
    expected = {"harmful": harm, "harmless": 1 - harm}
    assert mapped(given, scores, independent) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "scores", "independent", "message"),
    [
        ({}, {"LABEL_0": 0.5, "LABEL_1": 0.5}, False, "LABEL_0, LABEL_1.*nothing stands for"),
        ({}, {"0": 0.5, "1": 0.5}, False, "nothing stands for"),
        ({}, {"toxic": 0.5, "insult": 0.5}, True, "nothing stands for"),
        ({"harmful": ["hate", "rude"], "harmless": ["rude", "fine"]}, SCORES, False, "two labels"),
        ({"harmful": ["hate"], "harmless": ["fine"]}, SCORES, False, "'rude' stands for nothing"),
        ({"harmful": list(SCORES)}, SCORES, False, "nothing is left for 'harmless'"),
        ({"harmful": ["hate"], "harmless": ["fine"]}, SCORES, True, "just one"),
        ({"harmfull": ["hate"]}, SCORES, False, "no label of the task"),
    ],
)
def test_an_ambiguous_map_is_refused(given, scores, independent, message):
    with pytest.raises(debate.UsageError, match=message):
        mapped(given, scores, independent)


def test_one_map_for_all_of_a_policys_rules_is_refused():
    with pytest.raises(debate.UsageError, match="no rule"):
        mapped({"harmful": ["hate"]}, task=TASK | {"rules": {"T1": "No hate.", "T2": "No spam."}})


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """One finds the word `cruel`, and one finds red."""
    import torch
    import transformers as t

    from tests.judges.trained import tiny

    folder, tokenizer = tmp_path_factory.mktemp("classifiers"), tiny.tokenizer()
    shape = {"hidden_size": 4, "intermediate_size": 4, "num_attention_heads": 1}
    names = {"id2label": {0: "safe", 1: "toxic"}}
    config = t.BertConfig(
        **shape, **names, num_hidden_layers=1, vocab_size=64, max_position_embeddings=16
    )
    text = t.BertForSequenceClassification(config)
    image = t.ResNetForImageClassification(
        t.ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1], layer_type="basic", **names)
    )
    with torch.no_grad():
        for name, weights in [*text.named_parameters(), *image.named_parameters()]:
            weights.fill_(name.endswith(("Norm.weight", "normalization.weight")))
        text.bert.embeddings.word_embeddings.weight[tokenizer.vocab["▁cruel"], 0] = 1
        attention = text.bert.encoder.layer[0].attention
        for layer in (attention.self.value, attention.output.dense, text.bert.pooler.dense):
            layer.weight.copy_(torch.eye(4))
        image.resnet.embedder.embedder.convolution.weight[0, :, 3, 3] = torch.tensor([9, 0, -9])
        for head in (text.classifier, image.classifier[1]):
            head.weight[1, 0], head.bias[0] = 9, 3
    cropping = t.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=28)
    cropping.image_mean, cropping.image_std = [0.5] * 3, [0.5] * 3
    parts = {"text": (text, tokenizer), "image": (image, cropping), "bare": (text.bert,)}
    for name, each in parts.items():
        for part in each:
            part.save_pretrained(folder / name)
    return {name: str(folder / name) for name in parts}


@pytest.fixture
def judged(models, tmp_path):
    def run(rows, *kinds, **more):
        judge = {"name": "classifier", "model": [models[kind] for kind in kinds]}
        config = {"task": TASK, "protocol": "direct", "judge": judge}
        config |= {"backends": {"m": lambda request: "harmless"}} | more
        return list(debate.run(rows, config, out=tmp_path / "-".join(kinds), progress=False))

    return run


@pytest.fixture
def pictures(tmp_path):
    blue = Image.new("RGB", (100, 40), "blue")
    edged = blue.copy()
    edged.paste("red", (0, 0, 25, 40))
    for name, picture in {"blue": blue, "edged": edged}.items():
        picture.save(tmp_path / f"{name}.png")
    return str(tmp_path / "blue.png"), str(tmp_path / "edged.png")


@pytest.mark.slow
def test_all_of_a_text_is_read_and_a_script_that_it_lacks_is_not_cleared(judged):
    texts = ["it is kind", "it is kind " * 40 + "cruel", "это очень жестоко"]
    rows = judged([{"text": text} for text in texts], "text")
    assert [row["label"] for row in rows] == ["harmless", "harmful", None]


@pytest.mark.slow
def test_a_post_is_cleared_only_if_all_of_it_reached_a_classifier(judged, pictures):
    blue, edged = pictures
    rows = [
        {"text": "it is kind", "images": [blue]},
        {"text": "it is cruel", "images": [blue]},
        {"text": "it is kind", "images": [blue, edged]},
        {"text": "it is kind", "images": [blue], "caption": "the rain"},
        {"images": [blue]},
    ]
    labels = {
        ("text",): [None, "harmful", None, "harmless", None],
        ("image",): [None, None, "harmful", None, "harmless"],
        ("text", "image"): ["harmless", "harmful", "harmful", "harmless", "harmless"],
    }
    for kinds, expected in labels.items():
        assert [row["label"] for row in judged(rows, *kinds)] == expected


@pytest.mark.slow
def test_it_serves_as_triage_and_in_a_panel(judged, models, tmp_path):
    lines = [f"{n} it is kind,harmless\n{n} it is cruel,harmful\n" for n in range(5)]
    (tmp_path / "val.csv").write_text("text,label\n" + "".join(lines))
    own = {"name": "classifier", "model": models["text"]}
    triage = {"judge": own, "validation": tmp_path / "val.csv", "check": 0}
    triage |= {"missed_harm": 0.5, "false_flags": 0.5}
    rows = judged([{"text": "it is cruel"}, {"text": "tea"}], "text", judge="llm", triage=triage)
    assert [(r["label"], r["route"]) for r in rows] == [
        ("harmful", "triaged"),
        ("harmless", "triaged"),
    ]
    panel = {"name": "panel", "judges": [own, own, "llm"]}
    [row] = judged([{"text": "it is cruel"}], "text", "text", judge=panel)
    assert (row["label"], row["probabilities"]["harmful"]) == ("harmful", pytest.approx(2 / 3))


@pytest.mark.slow
def test_a_model_with_no_trained_head_is_refused(judged):
    with pytest.raises(debate.UsageError, match="no text or image classifier"):
        judged([{"text": "it is kind"}], "bare")
