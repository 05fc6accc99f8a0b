"""Reading a clip's frames with PyAV, while decoding as little of it as possible.

The sizes of a clip's packets cost almost nothing to read, and they show where the picture changes.
So a first pass picks the frames to look at, and a second decodes only what leads up to those.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

import av
import numpy as np
import PIL.Image
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from debate.errors import ItemError
from debate.media.frames import MAX_FRAME_PIXELS, Frame, check_frame_size, sketch_side

MAX_CLIP_SECONDS = 600
MAX_CLIP_FRAMES = 72_000

SHORT_CLIP_FRAMES = 300
"""Every frame of a clip as short as this is looked at."""
EVEN_SAMPLES = 14
MAX_JUMPS = 120
MIN_JUMP = 1.3
SURROUNDING_PACKETS = 31
NOISE = 0.002
"""Sizes that differ by less than this share of a keyframe's show no change."""


@dataclass(frozen=True)
class Clip:
    frames: Iterator[Frame]
    has_sound: bool
    has_subtitles: bool


@contextmanager
def opened_clip(file: BinaryIO, format: str, name: str) -> Iterator[Clip]:
    """Open a clip. A failure to decode it within the block becomes an `ItemError`."""
    try:
        with _open(file, format) as container:
            sizes, keys, seconds = _survey(container, name)
        with _open(file, format) as container:
            frames = _decode(container, _jumps(sizes, keys), keys, seconds, name)
            yield Clip(frames, bool(container.streams.audio), bool(container.streams.subtitles))
    except av.FFmpegError as error:
        raise ItemError(f"The clip {name} is damaged: {error.strerror}. Save it again.") from error


def _open(file: BinaryIO, format: str) -> InputContainer:
    file.seek(0)
    # Opening decodes a frame, and FFmpeg pads its rows, so its own limit has some room.
    options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}
    return av.open(file, "r", format=format, options=options, metadata_errors="ignore")


def _packets(container: InputContainer) -> Iterator["av.Packet[av.VideoStream]"]:
    return (packet for packet in container.demux(_stream(container)) if packet.size)


def _stream(container: InputContainer) -> av.VideoStream:
    """Return the first video stream that is not a cover picture, if there is one."""
    cover = av.stream.Disposition.attached_pic
    return min(container.streams.video, key=lambda stream: bool(stream.disposition & cover))


def _survey(container: InputContainer, name: str) -> tuple[list[int], list[bool], float]:
    """Return each packet's size and whether it is a keyframe, and the clip's length."""
    if not container.streams.video or _stream(container).codec_context is None:
        raise ItemError(f"The clip {name} has no picture that can be read. Save it as MP4.")
    stream = _stream(container)
    check_frame_size(stream.width, stream.height, name)
    seconds = (container.duration or 0) / av.time_base
    sizes, keys = [], []
    if seconds <= MAX_CLIP_SECONDS:
        for packet in islice(_packets(container), MAX_CLIP_FRAMES + 1):
            sizes.append(packet.size)
            keys.append(packet.is_keyframe)
        # A clip that was recorded in a browser doesn't say how long it is.
        seconds = seconds or len(sizes) / float(stream.average_rate or 30)
    if seconds > MAX_CLIP_SECONDS or len(sizes) > MAX_CLIP_FRAMES:
        raise ItemError(
            f"The clip {name} is over the limit of {MAX_CLIP_SECONDS // 60} minutes or "
            f"{MAX_CLIP_FRAMES:,} frames. Cut it into parts."
        )
    return sizes, keys, seconds


def _jumps(sizes: list[int], keys: list[bool]) -> dict[int, float]:
    """Find the packets with which something new appears, and how far each stands out."""
    if len(sizes) < 2:
        return {}
    size, key = np.array(sizes), np.array(keys)
    if key.all():
        # Each packet holds a whole picture, so a step of a few percent is a change.
        jumps = np.exp(10 * np.abs(np.diff(np.log(size), prepend=0)))
    else:
        around = _around(np.where(key, 0, size) + NOISE * size[0])
        jumps = size / np.percentile(around, 90, axis=1)
        # A fade has no one large packet. What it brings is whole where the packets shrink again.
        before, after = (half.mean(axis=1) for half in np.array_split(around, 2, axis=1))
        calm = before / after
        settled = (calm > 2) & (calm == _around(calm).max(axis=1))
        jumps[settled] = np.maximum(jumps[settled], 2)
        # A keyframe is always large, but an encoder puts one out of turn only at a cut.
        gaps = np.diff(np.flatnonzero(key), prepend=0)
        jumps[key] *= gaps < 0.75 * gaps.max(initial=0)
    return {int(n): float(jumps[n]) for n in np.argsort(-jumps)[:MAX_JUMPS] if jumps[n] > MIN_JUMP}


def _around(values: Any) -> Any:
    """Return a window [packets, SURROUNDING_PACKETS] that is centred on each packet."""
    padded = np.pad(values, SURROUNDING_PACKETS // 2, "reflect")
    return np.lib.stride_tricks.sliding_window_view(padded, SURROUNDING_PACKETS)


def _worth_a_look(jumps: dict[int, float], keys: list[bool]) -> list[int]:
    """Pick packets: at jumps, at keyframes, and evenly in any gaps that remain."""
    count = len(keys)
    if count <= SHORT_CLIP_FRAMES:
        return list(range(count))
    picked, step = {0, *jumps}, count // EVEN_SAMPLES
    last = -count
    for number in np.flatnonzero(keys).tolist():
        if number - last >= step // 4:
            picked.add(last := number)
    ends = sorted(picked)
    for start, end in zip(ends, [*ends[1:], count], strict=True):
        between = np.linspace(start, end, math.ceil((end - start) / step), endpoint=False)
        picked.update(map(int, between))
    return sorted(picked)


def _decode(
    container: InputContainer, jumps: dict[int, float], keys: list[bool], seconds: float, name: str
) -> Iterator[Frame]:
    decoder, sketcher = _stream(container).codec_context, VideoReformatter()
    decoder.options = {"max_pixels": str(2 * MAX_FRAME_PIXELS)}
    # With a thread for each frame, the choice of what to skip would reach the wrong packet.
    decoder.thread_type = "SLICE"
    picked = _worth_a_look(jumps, keys)
    shown_for = dict(zip(picked, np.diff(picked, append=len(keys)).tolist(), strict=True))
    needed, leads_to_one = [False] * len(keys), False
    for number in reversed(range(len(keys))):
        needed[number] = leads_to_one = leads_to_one or number in shown_for
        leads_to_one &= not keys[number]
    waiting: dict[int, int] = {}

    def decoded() -> Iterator[av.VideoFrame]:
        for number, packet in enumerate(_packets(container)):
            if needed[number]:
                if packet.pts is None:
                    packet.pts = -number - 1
                if number in shown_for:
                    waiting[packet.pts] = number
                decoder.skip_frame = "DEFAULT" if number in shown_for else "NONREF"
                yield from decoder.decode(packet)
            elif needed[number - 1] and waiting:
                yield from decoder.decode(None)
                decoder.flush_buffers()
        yield from decoder.decode(None)

    each, side = seconds / max(len(keys), 1), sketch_side(decoder.width, decoder.height)
    for frame in decoded():
        if frame.pts in waiting:
            number = waiting.pop(frame.pts)
            check_frame_size(frame.width, frame.height, name)
            small = sketcher.reformat(frame, side, side, "rgba", interpolation="AREA", threads=1)
            sketch, draw = small.to_ndarray().copy(), partial(_upright, frame)
            yield Frame(number * each, shown_for[number] * each, jumps.get(number, 1), sketch, draw)


def _upright(frame: av.VideoFrame) -> PIL.Image.Image:
    """Draw a frame as a player shows it. A phone stores its clips sideways."""
    # PyAV's shared converter keeps threads, whose loss hangs any process that is forked later.
    rgb = VideoReformatter().reformat(frame, format="rgb24", threads=1)
    return PIL.Image.fromarray(rgb.to_ndarray()).rotate(frame.rotation, expand=True)
