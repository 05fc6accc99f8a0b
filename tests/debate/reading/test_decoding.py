import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from debate import UsageError, decoding, load_task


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
