import pytest

from debate import InputOptions, read_rows


@pytest.fixture
def read(tmp_path):
    """Write a file, and read its rows."""

    def read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, InputOptions(**options)))

    return read


@pytest.fixture(autouse=True)
def saved_images(tmp_path, monkeypatch):
    """Where images go that rows hold in memory."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache" / "images"
