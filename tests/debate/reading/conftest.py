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
