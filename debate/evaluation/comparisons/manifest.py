"""The list of runs in a sweep's folder."""

from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from debate.errors import StorageError
from debate.evaluation.comparisons.measuring import Contender

MANIFEST_FILE = "sweep.json"


class Member(BaseModel):
    """One run of a sweep."""

    name: str
    folder: str = Field(pattern=r"^\w[\w.=,+-]*$")
    variant: str
    seed: int | None
    """None where the sweep lists no seeds."""
    players: tuple[str, ...] = ()
    """In cross-play, the names of its two debaters."""

    def contender(self, sweep_folder: Path) -> Contender:
        source = sweep_folder / self.folder
        return Contender(self.name, source, self.variant, self.seed, self.players)


_MEMBERS = TypeAdapter(list[Member])


def read_manifest(folder: Path) -> list[Member] | None:
    """None if the path is not a sweep's folder."""
    file = folder / MANIFEST_FILE
    if not file.is_file():
        return None
    try:
        return _MEMBERS.validate_json(file.read_bytes())
    except (OSError, ValidationError):
        raise StorageError(f"{file} can't be read. Run the sweep again to rewrite it.") from None


def write_manifest(folder: Path, members: list[Member]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MANIFEST_FILE).write_bytes(_MEMBERS.dump_json(members, indent=2))
    except OSError as error:
        raise StorageError(
            f"The folder {folder} can't be written: {error.strerror}. Choose another -o."
        ) from error
