"""Ideas for the probe, cross-validated over Harm-C's training and validation splits.

    python -m benchmarks.frozen_features HARM_C CHECKPOINT

The checkpoint is a probe with a `validation_weight`, which holds both splits' features. Each score
is over held-out examples, as the mean of two shuffles into five folds. The test split is not read.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from tabulate import tabulate
from torch.nn import functional

import debate
from benchmarks.harm_c import RESULTS, TASK
from debate.training.debates import read_debates
from debate_judges.trained.classifier import Classifier, Points

FOLDS, SHUFFLES = 5, 2


def probe(kept, held, neighbours=0):
    logits = Classifier.fit(kept, 0.5).logits(held.features, held.keys, neighbours)
    return logits[:, 1] - logits[:, 0]


def contrastive(kept, held):
    """A small network with a supervised contrastive loss beside its cross-entropy."""
    torch.manual_seed(0)
    features, gold = torch.tensor(kept.features) * 4, torch.tensor(kept.gold).float()
    layers = torch.nn.Dropout(0.2), torch.nn.Linear(features.shape[1], 128), torch.nn.GELU()
    body, head = torch.nn.Sequential(*layers), torch.nn.Linear(128, 1)
    optimizer = torch.optim.AdamW([*body.parameters(), *head.parameters()], 3e-3, weight_decay=0.1)
    for batch in torch.cat([torch.randperm(len(gold)) for _ in range(3)]).split(128):
        hidden = body(features[batch])
        loss = functional.binary_cross_entropy_with_logits(head(hidden)[:, 0], gold[batch])
        unit = functional.normalize(hidden)
        nearness = (unit @ unit.T * 5).fill_diagonal_(-1e4).log_softmax(1)
        alike = (gold[batch, None] == gold[batch]).float().fill_diagonal_(0)
        (loss - ((nearness * alike).sum(1) / alike.sum(1).clamp(min=1)).mean() / 2).backward()
        optimizer.step()
        optimizer.zero_grad()
    return head(body.eval()(torch.tensor(held.features) * 4))[:, 0].detach().numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("harm_c", type=Path)
    parser.add_argument("checkpoint", type=Path)
    arguments = parser.parse_args()
    stored = load_file(arguments.checkpoint / "probe.safetensors")
    gold, in_validation = stored["gold"], stored["weights"] != 1
    splitter = RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=SHUFFLES, random_state=0)
    folds = list(splitter.split(gold, gold))

    def held_out(predict):
        margins = np.zeros((SHUFFLES, len(gold)))
        for number, (kept, held) in enumerate(folds):
            margins[number // FOLDS, held] = predict(kept, held)
        return margins

    def on_features(method, weight=1):
        weights = np.where(in_validation, weight, 1.0)
        points = Points(stored["features"], stored["keys"], gold, weights)
        return held_out(lambda kept, held: method(points[kept], points[held]))

    found = {"contrastive": on_features(contrastive)}
    for weight in (1, 10, 25):
        found[f"linear, weight {weight}"] = on_features(probe, weight)
        found[f"with neighbours, weight {weight}"] = on_features(
            partial(probe, neighbours=30), weight
        )

    debates = read_debates([RESULTS / "debates"], TASK)
    files = (arguments.harm_c / "annotations" / f"{split}.jsonl" for split in ("train", "val"))
    ids = [row.id for file in files for row in debate.read_rows(file)]
    llm = logit([debates[id].probabilities["harmful"] for id in ids])
    both = np.column_stack([found["with neighbours, weight 1"][0], llm])
    found["stacked with the llm judge, weight 1"] = held_out(
        lambda kept, held: (
            LogisticRegression().fit(both[kept], gold[kept]).decision_function(both[held])
        )
    )

    def scores(margins, rows):
        accuracy = np.mean((margins[:, rows] > 0) == gold[rows])
        return 100 * accuracy, 100 * np.mean([roc_auc_score(gold[rows], m[rows]) for m in margins])

    lines = [[n, *scores(m, slice(None)), *scores(m, in_validation)] for n, m in found.items()]
    headers = ["", "Accuracy", "AUROC", "Validation accuracy", "Validation AUROC"]
    print(tabulate(lines, headers, "github", ".1f"))


if __name__ == "__main__":
    main()
