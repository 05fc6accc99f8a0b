"""Each feature as a short script on the usual library. None checks its input or stores anything."""

import io
import json
import sqlite3
from contextlib import closing
from itertools import islice
from pathlib import Path

import av
import pandas as pd
import PIL.Image
from scipy import stats
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV

from benchmarks import clients
from benchmarks.clients import sdk

SIGLIP = "google/siglip-base-patch16-224"
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
BATCH = 8
FRAMES = 12


def table(file):
    return pd.read_json(file, lines=True, dtype=False)


def ocr(file):
    from rapidocr import RapidOCR

    engine = RapidOCR(params={"Global.log_level": "critical"})
    return [engine(image).txts for image in table(file)["image"]]


def debates(file, url):
    return sdk.run(clients.Job(table(file).to_dict("records"), url, 64, Path()))


def nearest(known, file):
    words = TfidfVectorizer()
    vectors = words.fit_transform(table(known)["text"])
    return (words.transform(table(file)["text"]) @ vectors.T).toarray().argsort()[:, -4:]


def frames(file):
    for clip in table(file)["image"]:
        with av.open(clip) as container:
            step = container.streams.video[0].frames // FRAMES
            for frame in islice(container.decode(video=0), 0, None, step):
                frame.to_image().save(io.BytesIO(), "JPEG")


def classify(file):
    import transformers

    pipeline = transformers.pipeline("text-classification", CLASSIFIER)
    return pipeline(list(table(file)["text"]), batch_size=BATCH)


def features(file):
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(SIGLIP, use_kernels=False)
    processor, rows, found = transformers.AutoProcessor.from_pretrained(SIGLIP), table(file), []
    for _, batch in rows.groupby(rows.index // BATCH):
        images = [PIL.Image.open(image) for image in batch["image"]]
        inputs = processor(images, list(batch["text"]), padding="max_length", return_tensors="pt")
        with torch.inference_mode():
            output = model(**inputs)
        found.append(torch.cat([output.image_embeds, output.text_embeds], dim=1))
    return torch.cat(found).numpy()


def train(file):
    settings = {"l1_ratios": (0,), "scoring": "neg_log_loss", "use_legacy_attributes": False}
    return LogisticRegressionCV(**settings).fit(features(file), table(file)["label"])


def typical(file, count):
    return KMeans(count).fit_transform(features(file)).argmin(axis=0)


def export(run, out):
    query = "SELECT row, result FROM items JOIN results ON item = id ORDER BY position"
    with closing(sqlite3.connect(run / "run.sqlite")) as database, out.open("w") as lines:
        for row, result in database.execute(query):
            print(json.dumps(json.loads(row) | json.loads(result)), file=lines)


def scores(file):
    rows = table(file)
    gold, label = rows["gold"] == "harmful", rows["label"] == "harmful"
    harm = rows["probabilities"].str["harmful"]
    auroc = metrics.roc_auc_score(gold, harm) if gold.nunique() == 2 else None
    return gold == label, metrics.f1_score(gold, label, average="macro"), auroc


def compare(*files):
    first, second = (scores(file)[0] for file in files)
    return stats.binomtest(int((first & ~second).sum()), max(int((first != second).sum()), 1))


def page(run):
    query = (
        "SELECT row, result FROM items JOIN results ON item = id "
        "ORDER BY abs(json_extract(result, '$.probabilities.harmful') - 0.5) LIMIT 50"
    )
    with closing(sqlite3.connect(run / "run.sqlite")) as database:
        return database.execute(query).fetchall()
