import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from debate import UsageError, load_task
from debate.util import decoding


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["très", "não", "niño", "“it’s” 5 €"])
def test_short_text_is_unchanged(read, encoding, text):
    assert read("a.csv", f"text\r\n{text}\r\n".encode(encoding))[0].text == text


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.text(st.characters(exclude_categories=["Cc", "Cs"])), st.sampled_from(["utf-8", "utf-16"])
)
def test_unicode_is_never_taken_for_windows_1252(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    for content in (f"id,text\n0,{text}\n", "id,text\n0,¯\\_(ツ)_/¯\n"):
        path.write_bytes(content.encode(encoding))
        assert decoding.read_text(path) == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("padding", range(27, 33))
def test_the_sample_finds_a_late_accent_and_splits_none(read, monkeypatch, encoding, padding):
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 16)
    text = "x" * (padding + 12) + (" très" if encoding == "cp1252" else "😀é😀")
    assert read("a.csv", f"text\n{text}\n".encode(encoding))[0].text == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Привет как дела у тебя", "cp1251"), ("こんにちは", "shift_jis"), ("hi", "utf-16-le")],
)
def test_another_encoding_must_be_named(read, text, encoding):
    data = f"id,text\n1,{text}\n".encode(encoding)
    with pytest.raises(UsageError, match=r"input\.encoding"):
        read("a.csv", data)
    assert read("a.csv", data, encoding=encoding)[0].text == text


def test_one_stray_byte_does_not_garble_the_rest(read):
    with pytest.raises(UsageError, match="UTF-8"):
        read("a.csv", "text\ntrès bien\nnão sei\n".encode() + b"caf\xe9\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_task_file_from_windows(tmp_path, encoding):
    content = "question: Très bien?\r\nlabels: [sim, não]\r\n"
    (tmp_path / "t.yaml").write_bytes(content.encode(encoding))
    task = load_task(tmp_path / "t.yaml")
    assert (task.question, list(task.labels)) == ("Très bien?", ["sim", "não"])


def test_a_file_that_only_passes_for_windows_1252_is_pointed_out(read, caplog):
    data = "id,text\n1,To jest bardzo miły kot\n".encode("cp1250")
    assert read("a.csv", data, encoding="cp1250")[0].text.endswith("miły kot")
    assert not caplog.text
    read("a.csv", data)
    assert "read as Windows-1252, which gives 'mi³y'" in caplog.text


def test_a_named_encoding_garbles_no_utf_8(read):
    assert read("a.csv", "text\nПривет\n", encoding="cp1251")[0].text == "Привет"


def test_gzip(read):
    packed = gzip.compress("id;text\n1;très\n".encode("utf-16"))
    assert read("a.CSV.gz", packed)[0].text == "très"
    for damaged in (packed[:-12], b"id,text"):
        with pytest.raises(UsageError, match="can't be unpacked"):
            read("a.csv.gz", damaged)


@pytest.mark.parametrize("second", ["labels:\xa0[a, b]\nflagged: a", "labels:\n\t- a"])
def test_a_space_that_yaml_refuses_is_named(tmp_path, second):
    (tmp_path / "t.yaml").write_text(f"question: Why?\n{second}\n", "utf-8")
    with pytest.raises(UsageError, match=r"Line \d has a tab or a no-break space"):
        load_task(tmp_path / "t.yaml")
