"""Finding a run's pictures after the run, or its whole project, has moved."""

import os
from pathlib import Path

from debate.records.items import Row
from debate.store.database import UPLOADS


class Locator:
    """Mends the absolute paths in stored rows. `home` is where the run was last written."""

    def __init__(self, folder: Path, home: str | None) -> None:
        self.folder = folder.resolve()
        self._home = home and Path(home)
        self.moved = self._home != self.folder

    def row(self, stored: str) -> Row:
        """Parse a stored row, with each picture where it lies now."""
        row = Row.model_validate_json(stored)
        return row.with_images(map(self.path, row.images)) if self.moved and row.image else row

    def path(self, stored: str) -> str:
        """Return where a stored path lies now."""
        path = Path(stored)
        if not path.is_absolute():
            return stored
        if self._home and path.is_relative_to(self._home):
            return str(self.folder / path.relative_to(self._home))
        if self._home and not path.exists():
            beside = os.path.normpath(self.folder / os.path.relpath(path, self._home))
            return beside if Path(beside).exists() else stored
        # Format 1 has no home, but its uploads are named by their content.
        _, uploaded, name = stored.rpartition(f"/{UPLOADS}/")
        own = self.folder / UPLOADS / name
        return str(own) if uploaded and own.exists() else stored
