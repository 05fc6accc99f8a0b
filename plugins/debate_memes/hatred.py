"""HatReD, which is released as reasons by id, apart from the memes that they explain."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from debate import InputOptions, Row, UsageError, read_rows
from debate_memes.layouts import MemeLayout
from debate_memes.plain_pickle import read_strings

FHM_SPLITS = ("train", "dev_seen", "dev", "dev_unseen", "test_seen", "test", "test_unseen")
FHM_FOLDER_WORDS = ("fhm", "hateful")
FHM_SUBFOLDERS = (".", "annotations", "data", "data/annotations")
AUXILIARY = {"entities": "entity", "tags": "race"}
"""Each column, with the name that HatReD gives its file and its key."""
NOTHING_FOUND = "unk"
MAX_NAMED_IDS = 5

log = logging.getLogger("debate")


class HatReD(MemeLayout):
    """HatReD's reasons for FHM's hateful memes, joined to their texts by id."""

    signature = ("id", "img", "target", "reasonings")
    headers = {"image": "img", "references": "reasonings", "targets": "target"}

    def label(self, value: Any) -> Any:
        return "hateful" if value is None else value

    def joined(
        self, records: Iterator[Mapping[str, Any]], path: Path, options: InputOptions
    ) -> Iterator[Mapping[str, Any]]:
        reasons = list(records)
        if "text" in reasons[0] or "text" in options.columns:
            yield from reasons
            return
        path = path.resolve()
        ids = [_key(record.get("id")) for record in reasons]
        memes = _memes(ids, path, options)
        has_images = options.images and _has_images(memes[ids[0]], options)
        extras = _extras(path)
        for id, record in zip(ids, reasons, strict=True):
            yield {
                **{column: found.get(id, "") for column, found in extras.items()},
                **record,
                "text": memes[id].text,
                "img": _image(memes[id], options) if has_images else None,
            }


def _key(id: object) -> str:
    """Some files write an id as an integer or a float, and others pad it with zeros."""
    return str(id).strip().removesuffix(".0").lstrip("0")


def _memes(ids: list[str], path: Path, options: InputOptions) -> dict[str, Row]:
    files = _fhm_files(path, options.text_from)
    if not files:
        raise UsageError(
            f"{path} has HatReD's reasons but not the memes' texts, and FHM's files are not "
            f"{f'in {options.text_from}' if options.text_from else 'beside it'}. Name the folder "
            "with FHM's train.jsonl and dev_seen.jsonl: --set input.text_from=FOLDER"
        )
    memes: dict[str, Row] = {}
    for file in files:
        memes = {_key(row.id): row for row in read_rows(file, as_is=True) if row.text} | memes
        if not (missing := [id for id in ids if id not in memes]):
            return memes
    raise UsageError(
        f"{len(missing):,} of the memes in {path} have no text in {', '.join(map(str, files))}, "
        f"such as {', '.join(missing[:MAX_NAMED_IDS])}. Name a folder with all of FHM's splits: "
        "--set input.text_from=FOLDER"
    )


def _fhm_files(path: Path, named: Path | None) -> list[Path]:
    if named and named.is_file():
        return [named]
    root = path.parent.parent
    nearby = (
        sorted(path.parent.glob("*/")) + sorted(root.glob("*/")) + sorted(root.parent.glob("*/"))
    )
    folders = [f for f in nearby if any(word in f.name.lower() for word in FHM_FOLDER_WORDS)]
    candidates = (
        folder / subfolder / f"{split}{suffix}"
        for folder in ([named] if named else [*folders, path.parent, root])
        for subfolder in FHM_SUBFOLDERS
        for split in FHM_SPLITS
        for suffix in (".jsonl", ".json")
    )
    return list(filter(Path.is_file, dict.fromkeys(candidates)))


def _has_images(meme: Row, options: InputOptions) -> bool:
    """Where there is a folder of images, one that it lacks fails its row, as in any input."""
    if options.image_root or (meme.image and Path(meme.image).parent.is_dir()):
        return True
    log.warning(
        "FHM's images were not found, so HatReD's rows have only their text and caption. "
        "Set input.image_root to add them, or input.images: false to do without."
    )
    return False


def _image(meme: Row, options: InputOptions) -> str | None:
    if not (options.image_root and meme.image):
        return meme.image
    name = Path(meme.image).name
    return str(PurePosixPath("img", name)) if (options.image_root / "img").is_dir() else name


def _extras(path: Path) -> dict[str, dict[str, str]]:
    """The captions, entities and tags that are there, each by id."""
    root, extras = path.parent.parent, {}
    if (captions := root / "captions" / "fhm_clean_captions.pkl").is_file():
        extras["caption"] = {_key(id): text for id, text in read_strings(captions).items()}
    for column, name in AUXILIARY.items():
        # Both splits are read, so that a part of one, saved under any name, is joined too.
        for file in sorted((root / "auxiliary").glob(f"fhm_*_{name}.jsonl")):
            rows = read_rows(file, InputOptions(columns={"text": name}, images=False))
            extras.setdefault(column, {}).update(
                (_key(row.id), row.text) for row in rows if row.text != NOTHING_FOUND
            )
    return extras
