import os

import PIL.Image
import pytest

from debate import Row, UsageError, read_rows
from debate.store.database import RUN_FILE


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_one_image(tmp_path):
    make(tmp_path, "a.PNG")
    assert list(read_rows(tmp_path / "a.PNG")) == [Row(id="a.PNG", image=str(tmp_path / "a.PNG"))]


def test_a_folder_is_read_in_order_without_hidden_files_or_runs(tmp_path):
    make(tmp_path, "b.JPG", "a/z.png", "a/c/d.webp", "notes.txt", "._b.JPG", ".git/x.png")
    make(tmp_path, f"runs/r/{RUN_FILE}", "runs/r/clean.png", "__MACOSX/b.jpg")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert [row.id for row in read_rows(tmp_path)] == ["a/c/d.webp", "a/z.png", "b.JPG"]


def test_a_picture_that_cannot_be_read_is_not_left_out(tmp_path):
    make(tmp_path, "drawing.svg")
    assert "JPEG or PNG" in next(read_rows(tmp_path)).problem


def test_a_data_set_names_its_annotation_files(tmp_path):
    make(tmp_path, "images/a.png", "annotations/test.jsonl", "LICENSE.txt")
    assert [row.id for row in read_rows(tmp_path)] == ["images/a.png"]
    (tmp_path / "annotations/test.jsonl").write_text('{"image": "a.png"}')
    with pytest.raises(UsageError, match=r"files: \S+annotations/test\.jsonl\.$"):
        list(read_rows(tmp_path))
    make(tmp_path, "own.png")
    assert len(list(read_rows(tmp_path))) == 2


@pytest.mark.parametrize(
    ("names", "message"), [([], "no images"), (["a.csv"], r"a\.csv"), ([RUN_FILE], "is a run")]
)
def test_a_folder_without_images(tmp_path, names, message):
    make(tmp_path, *names)
    with pytest.raises(UsageError, match=message):
        list(read_rows(tmp_path))


def test_pictures_are_told_by_content_and_the_rest_is_named(tmp_path, caplog):
    odd = ["a.jpg_large", "b.jpe", "c.jpg?width=640", "d"]
    for name in odd:
        PIL.Image.new("RGB", (4, 4)).save(tmp_path / name, "JPEG")
    make(tmp_path, "e.HEIC", "f.mp4", ".hidden.png", ".DS_Store", "z.pdf")
    make(tmp_path, *(f"notes/{n}.xmp" for n in range(20)))
    os.mkfifo(tmp_path / "pipe")
    rows = list(read_rows(tmp_path))
    assert [(row.id, row.problem) for row in rows] == [(n, None) for n in (*odd, "e.HEIC", "f.mp4")]
    assert all(part in caplog.text for part in ("Skipped 23 ", ".hidden.png", "z.pdf", "13 more"))
    assert next(read_rows(tmp_path / "d")).image == str(tmp_path / "d")
