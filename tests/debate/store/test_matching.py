"""Verdicts and reviews follow a row's content, whatever happens to its file."""

import random
import shutil
from pathlib import Path

import PIL.Image
import pytest

import debate
from tests.debate.harness import Model, exported, run
from tests.debate.harness import in_an_empty_folder as in_an_empty_folder


def write(file, *lines, header="text"):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    Path(file).write_text("\n".join([header, *lines]) + "\n")
    return file


def picture(file, shade):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", (8, 8), (shade % 256, shade // 256, 0)).save(file)


def reviewed(folder):
    return {row["text"]: row.get("reviewed_label") for row in debate.Run(folder)}


@pytest.mark.parametrize("tuesday", ["tue/queue.csv", "mon/queue.csv"])
@pytest.mark.parametrize("ids", [False, True], ids=["no ids", "ids from 1"])
def test_another_batch_never_replaces_a_run(tuesday, ids):
    def batch(file, day):
        texts = ["Thanks!", *(f"{day} {word} post" for word in ("a first", "another", "one more"))]
        lines = [f"{n},{text}" for n, text in enumerate(texts, 1)] if ids else texts
        return write(file, *lines, header="id,text" if ids else "text")

    before = exported(run(batch("mon/queue.csv", "Monday"), Model()))
    with pytest.raises(debate.UsageError, match="holds another run"):
        run(batch(tuesday, "Tuesday"), Model())
    assert exported("run") == before


def test_a_queue_that_mostly_carries_over_does_not_lose_its_oldest_rows():
    run(write("queue.csv", "ant", "bee", "cat", "dog", "eel"), Model())
    for file, lines in [("queue.csv", "bee cat dog eel fox"), ("b.csv", "fox bee cat dog eel")]:
        with pytest.raises(debate.UsageError, match="lacks 1 of its rows"):
            run(write(file, *lines.split()), Model())


@pytest.mark.parametrize("kept", [[], ["Good morning", "Lovely weather"]])
def test_an_unrelated_post_in_a_rows_place_does_not_replace_it(kept):
    def texts(last):
        finished = run(write("in.csv", *kept, *last), Model())
        assert {row["status"] for row in finished} == {"decided"}
        return [row["text"] for row in finished][len(kept) :]

    insult, advert = "You people stink", "Bicycle for sale"
    texts([insult])
    assert texts([advert]) == texts([advert]) == [advert, insult]
    assert texts([insult]) == [insult, advert]
    assert texts(["You lot stink", "Newest"]) == ["You lot stink", "Newest", advert]
    with pytest.raises(debate.UsageError, match="lacks 1 of its rows"):
        texts(["You lot stink"])


def test_a_picture_that_leaves_its_folder_keeps_its_verdict():
    for shade in range(3):
        picture(f"memes/{shade}.png", shade)
    run("memes", Model())
    Path("memes/0.png").unlink()
    picture("memes/3.png", 3)
    found = [(row["id"], row["status"]) for row in run("memes", Model())]
    assert found == [(f"{shade}.png", "decided") for shade in (1, 2, 3, 0)]
    with pytest.raises(debate.UsageError, match="lacks 1 of its rows"):
        run(shutil.copytree("memes", "others"), Model())


def test_another_file_may_correct_a_row_but_not_put_a_new_post_under_its_id():
    def batch(file, first):
        return write(file, f"1,{first}", "2,Good morning", "3,Thanks", header="id,text")

    run(batch("mon.csv", "You peple stink"), Model())
    run(batch("fixed.csv", "You people stink"), Model())
    with pytest.raises(debate.UsageError, match="in place of 1 of its 3"):
        run(batch("tue.csv", "Bicycle for sale"), Model())


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ("bob,2 ann,2 cy,2", {"1": "ann", "3": "cy"}),
        ("ann,1 bob,1 cy,1 dee,1", {"1": "ann", "3": "cy", "4": "dee"}),
    ],
)
def test_an_erased_row_is_told_from_other_copies_of_its_post(later, left):
    def posts(authors):
        lines = (f"Same words,{author}" for author in authors.split())
        return write("in.csv", *lines, header="text,author,likes")

    debate.erase(run(posts("ann,1 bob,1 cy,1"), Model()), ["2"])
    assert {row["id"]: row["author"] for row in run(posts(later), Model())} == left


def test_reviews_without_ids_outlast_a_row_on_top():
    texts = [f"post {n}" for n in range(20)]
    for row in list(run(write("in.csv", *texts), Model())):
        debate.add_review("run", row["id"], "harmful")
    again = run(write("in.csv", "newest", *texts), model := Model())
    assert reviewed("run") == {"newest": None} | dict.fromkeys(texts, "harmful")
    assert [row["id"] for row in again] == ["21", *map(str, range(1, 21))]
    assert len(model.requests) == 3


def test_a_column_that_no_model_reads_may_change():
    run(write("in.csv", "a post,1", header="text,likes"), Model())
    [row] = again = run(write("in.csv", "a post,2,harmful", header="text,likes,label"), Model())
    assert (row["likes"], row["gold"], again.summary.cached_calls) == ("2", "harmful", 0)
    assert again.summary.spent.calls == 0


def test_a_moved_project_is_read_judged_and_resumed_where_it_lands():
    picture("old/a.png", 1)
    run(write("old/in.csv", "a post,a.png", header="text,image"), Model(), "old/runs/in")
    Path("old").rename("new")
    assert [row["image"] for row in debate.Run("new/runs/in")] == [str(Path("new/a.png").resolve())]
    judged = debate.judge("new/runs/in", {"backends": {"m": Model()}}, out="judged", progress=False)
    assert judged.summary.complete
    assert run("new/in.csv", Model(), "new/runs/in").summary.cached_calls == 0


def test_an_export_that_fails_half_way_leaves_the_earlier_one(monkeypatch):
    debate.export(finished := run(write("in.csv", "one", "two"), Model()), "out.jsonl")
    before, first = Path("out.jsonl").read_text(), next(iter(finished))

    def failing(self):
        yield first
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(debate.Run, "__iter__", failing)
    with pytest.raises(debate.StorageError, match="No space"):
        debate.export(finished, "out.jsonl")
    assert Path("out.jsonl").read_text() == before
    assert {file.name for file in Path().iterdir()} == {"in.csv", "out.jsonl", "run"}


class Project:
    """A folder that someone keeps working in, and what its run is known to hold."""

    def __init__(self, seed):
        self.random, self.folder, self.made = random.Random(seed), Path("project-0"), 0
        self.posts, self.known = [], {}
        for _ in range(5):
            self.add()

    def add(self):
        self.made += 1
        image = f"{self.made}.png" if self.random.random() < 0.5 else ""
        if image:
            picture(self.folder / image, self.made)
        # Memes often share their words, or have none.
        text = self.random.choice(["", "lol"]) if image and self.made % 2 else f"post {self.made}"
        self.posts.insert(self.random.randint(0, len(self.posts)), (text, image))

    def reorder(self):
        self.random.shuffle(self.posts)

    def edit(self):
        self.rerun()
        place, self.made = self.random.randrange(len(self.posts)), self.made + 1
        self.known.pop(self.posts[place], None)
        self.posts[place] = (f"rewritten {self.made}", self.posts[place][1])
        self.rerun()

    def move(self):
        self.made += 1
        self.folder = shutil.move(self.folder, Path(f"project-{self.made}"))

    def delete_an_image(self):
        for file in sorted(self.folder.glob("*.png"))[:1]:
            file.unlink()

    def review(self):
        self.rerun()
        row = self.random.choice(list(debate.Run(self.folder / "run")))
        debate.add_review(self.folder / "run", row["id"], "harmful")
        self.check()

    def kill(self):
        def die(request):
            if self.random.random() < 0.4:
                raise debate.ServiceError("Killed.")

        self.add()
        self.rerun(die)

    def rerun(self, script=None):
        file = write(self.folder / "in.csv", *map(",".join, self.posts), header="text,image")
        try:
            run(file, Model(script), self.folder / "run")
        except debate.ServiceError:
            assert script
        self.check()

    def check(self):
        now = {
            (row["text"], Path(row["image"] or "").name): (row["label"], row.get("reviewed_label"))
            for row in debate.Run(self.folder / "run")
        }
        for post, (label, review) in self.known.items():
            assert label in (None, now[post][0])
            assert review in (None, now[post][1])
        self.known = now


@pytest.mark.parametrize("seed", range(12))
def test_no_verdict_or_review_of_unchanged_content_is_ever_lost(seed):
    project = Project(seed)
    acts = ["add", "reorder", "edit", "move", "delete_an_image", "review", "kill", "rerun"]
    for act in project.random.choices(acts, k=14):
        getattr(project, act)()
    project.rerun()
    assert project.known.keys() >= set(project.posts)
