import subprocess
import sys
from pathlib import Path

import PIL.Image
import pytest

import debate
from debate import FunctionBackend, Reply, UsageError
from debate_memes import debate_examples, lettering

CAT = str(debate_examples()["demo"].with_name("cat-in-box.png"))
CAT_HASH = debate.Image.from_path(CAT).sha256
WORDS = "I BOUGHT HIM A NEW BED\nHE CHOSE THE BOX"


class Model:
    def __init__(self, reply="harmless"):
        self.reply, self.requests = reply, []

    def __call__(self, request):
        self.requests.append(request)
        return self.reply


def config(enrichers, model=None, eyes=None, **more):
    backends = {"main": model or Model(), "eyes": eyes or Model()}
    return {"backends": backends, "enrichers": enrichers, **more}


def run(folder, rows, *arguments, cache=None, **more):
    settings = config(*arguments, **more)
    return list(debate.run(rows, settings, out=folder, cache=cache, progress=False))


@pytest.fixture
def detections(monkeypatch):
    """The images that RapidOCR really read."""
    found, find = [], lettering._find
    monkeypatch.setattr(lettering, "_find", lambda image: found.append(image) or find(image))
    return found


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    """Lets the tests share one reading of the cat."""
    return tmp_path_factory.mktemp("ocr") / "cache.sqlite"


@pytest.mark.slow
def test_ocr_reads_only_memes_without_text_and_says_nothing(tmp_path, cache, capfd):
    PIL.Image.new("RGB", (4000, 2), "red").save(tmp_path / "strip.png")
    (tmp_path / "broken.png").write_bytes(b"not an image")
    rows = [{"image": CAT}, {"image": CAT, "text": "Mine"}, {"text": "No image"}]
    rows += [{"image": str(tmp_path / name)} for name in ("strip.png", "broken.png")]
    model = Model()
    done = run(tmp_path / "run", rows, ["ocr"], model, cache=cache)
    assert [row["text"] for row in done] == [WORDS, "Mine", "No image", "", ""]
    assert [row["status"] for row in done] == ["decided"] * 4 + ["failed"]
    assert any("HE CHOSE THE BOX" in request.messages[0].text for request in model.requests)
    assert capfd.readouterr() == ("", "")


def test_ocr_reads_beside_a_posts_own_text(tmp_path, cache):
    model, rows = Model(), [{"image": CAT, "text": "So true"}]
    [row] = run(tmp_path, rows, [{"name": "ocr", "always": True}], model, cache=cache)
    assert (row["text"], row["text_in_image"]) == ("So true", WORDS)
    assert "HE CHOSE THE BOX" in model.requests[0].messages[0].text


def test_ocr_costs_nothing_where_there_is_text(tmp_path):
    code = f"""
import sys, debate
config = {{"backends": {{"f": lambda request: "harmless"}}, "enrichers": ["ocr"]}}
[row] = debate.run([{{"image": {CAT!r}, "text": "Hm"}}], config, out="run", progress=False)
print(row["status"], sys.modules.keys() & {{"rapidocr", "onnxruntime", "cv2"}})
"""
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == "decided set()"


def test_ocr_starts_no_backend_of_its_own():
    settings = {"enrichers": ["ocr", "inpaint"], "judge": "majority", "debaters": {"name": Mute}}
    assert debate.load_config(settings).backends == {}


class Mute(debate.Debater):
    async def speak(self, case, cue):
        return cue.turn("...")


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setattr(lettering, "_engine", lettering._engine.__wrapped__)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(UsageError, match=r'pip install "debate-toolkit\[ocr\]"'):
        run(tmp_path, [{"image": CAT}], ["ocr"])


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("Text: مرحبا", "مرحبا"),
        ("**Text:** I can't help it", "I can't help it"),
        ("Text: [none]", ""),
    ],
)
def test_a_vision_backend_can_do_the_reading(tmp_path, detections, reply, text):
    eyes = Model(reply)
    [row] = run(tmp_path, [{"image": CAT}], [{"name": "ocr", "backend": "eyes"}], None, eyes)
    assert (row["status"], row["text"], detections) == ("decided", text, [])
    assert eyes.requests[0].images[0].path == CAT


def test_the_caption_route(tmp_path, detections):
    model, eyes = Model(), Model("A cat in a box.")
    blind = FunctionBackend(function=model, images=False)
    enrichers = ["ocr", "inpaint", {"name": "caption", "backend": "eyes"}]
    [row] = run(tmp_path, [{"image": CAT}], enrichers, blind, eyes)
    assert (row["status"], row["image"], row["caption"]) == ("decided", CAT, "A cat in a box.")
    assert len(detections) == 1
    for request in model.requests:
        assert not request.images
        assert "A cat in a box." in request.messages[0].text
        assert "HE CHOSE THE BOX" in request.messages[0].text
    [cleaned] = eyes.requests[0].images
    assert list((tmp_path / "media" / CAT_HASH).iterdir()) == [Path(cleaned.path)]
    assert not set(lettering._find(cleaned).text.split()) & set(WORDS.split())
    cat = (100, 100, 420, 400)
    assert cleaned.load().crop(cat) == debate.Image.from_path(CAT).load().crop(cat)


def test_a_lost_inpainted_file_is_remade_and_no_words_are_lost(tmp_path, cache):
    model = Model("")
    assert run(tmp_path, [{"image": CAT}], ["inpaint"], model, cache=cache)[0]["status"] == "failed"
    [file] = (tmp_path / "media" / CAT_HASH).iterdir()
    painted = file.read_bytes()
    file.unlink()
    model.reply = "harmless"
    [row] = run(tmp_path, [{"image": CAT}], ["inpaint"], model, cache=cache)
    assert (row["status"], row["text"], file.read_bytes()) == ("decided", WORDS, painted)


def test_a_shape_that_passes_for_a_letter_is_not_painted_over(tmp_path, monkeypatch):
    face = lettering.Line(text="9", corners=[(0.3, 0.3), (0.7, 0.3), (0.7, 0.5), (0.3, 0.5)])
    monkeypatch.setattr(lettering, "_find", lambda image: lettering.Lettering(lines=[face]))
    model = Model()
    run(tmp_path, [{"image": CAT}], ["inpaint"], model)
    assert (
        model.requests[0].images[0].load().tobytes() == PIL.Image.open(CAT).convert("RGB").tobytes()
    )


def test_caption_keeps_a_rows_own_and_follows_the_language(tmp_path):
    eyes = Model(Reply(text="Un chat. Il est dans", finish="length"))
    rows = [{"image": CAT, "text": "a", "caption": "Mine."}, {"image": CAT, "text": "b"}]
    task = {"extends": "harmful-meme", "language": "French"}
    done = run(tmp_path, rows, [{"name": "caption", "backend": "eyes"}], None, eyes, task=task)
    assert [row["caption"] for row in done] == ["Mine.", "Un chat."]
    assert "max_tokens" in done[1]["notes"][0]
    [request] = [request for request in eyes.requests if request.images]
    assert "French" in request.messages[0].text


def test_a_declined_caption_is_no_description(tmp_path):
    def eyes(request):
        return "I'm sorry, but I can't describe this image." if request.images else "declined"

    rows, enrichers = [{"image": CAT, "text": "a"}], [{"name": "caption", "backend": "eyes"}]
    [row] = run(tmp_path, rows, enrichers, None, eyes)
    assert (row["status"], row.get("caption")) == ("refused", None)


def test_a_text_only_captioner_is_refused_before_any_call(tmp_path):
    model = Model()
    blind = FunctionBackend(function=model, images=False)
    with pytest.raises(UsageError, match="name: caption, backend: embedded"):
        run(tmp_path, [{"image": CAT, "text": "Hm"}], ["caption"], blind)
    assert model.requests == []


def test_a_dry_run_reads_paints_and_calls_nothing(tmp_path, monkeypatch, detections):
    monkeypatch.chdir(tmp_path)
    eyes = Model()
    enrichers = ["ocr", "inpaint", {"name": "caption", "backend": "eyes"}]
    estimate = debate.dry_run([{"image": CAT}], config(enrichers, None, eyes))
    assert [backend for backend, _ in estimate.prompts[:2]] == ["eyes", "main"]
    assert "[the text in the image]" in estimate.prompts[1][1].messages[0].text
    assert (detections, eyes.requests, list(tmp_path.iterdir())) == ([], [], [])
