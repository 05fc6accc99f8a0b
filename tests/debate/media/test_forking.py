import asyncio
import multiprocessing

import debate
from debate.media.views import views_of
from tests.debate.media.posts import lettered, save_clip


def test_a_process_can_fork_after_it_has_read_a_clip(tmp_path):
    """Ray starts that way, and so does multiprocessing."""
    clip = save_clip(tmp_path / "clip.mp4", [lettered("Hello")] * 3, preset="ultrafast")
    asyncio.run(views_of(debate.Item(id="a", image=debate.Image.from_path(clip)), tmp_path))
    child = multiprocessing.get_context("fork").Process(target=int)
    child.start()
    child.join(30)
    exit_code = child.exitcode
    child.kill()
    assert exit_code == 0
