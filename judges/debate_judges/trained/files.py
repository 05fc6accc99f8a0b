"""Writing files so that a killed process leaves the old one or the new one."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from debate import StorageError


def save_tensors(tensors: Mapping[str, Tensor], file: Path, note: object = None) -> None:
    """`note` is JSON data that is kept in the same file."""
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with _replacing(file) as draft:
        save_file(plain, draft, {"note": json.dumps(note)})


def save_json(data: object, file: Path) -> None:
    with _replacing(file) as draft:
        draft.write_text(json.dumps(data, indent=2) + "\n", "utf-8")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise StorageError(
            f"{path} can't be written ({error}). Free some space, then run the command again."
        ) from error


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    draft = file.with_name(f".{uuid4().hex}.part")
    with writing(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
