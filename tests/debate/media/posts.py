"""Pictures, animations and clips such as people post."""

import av
import numpy as np
import PIL.Image
from PIL import ImageDraw, ImageFont


def lettered(lines, size=(480, 270), colour="steelblue", font=28):
    """`lines` is one text, or a text for each (x, y)."""
    picture = PIL.Image.new("RGB", size, colour)
    for place, text in (lines if isinstance(lines, dict) else {(20, 20): lines}).items():
        ImageDraw.Draw(picture).text(place, text, "white", ImageFont.load_default(font))
    return picture


def screenshot(count=8, size=(700, 9000)):
    step = (size[1] - 80) // (count - 1)
    return lettered({(20, 20 + n * step): f"message number {n + 1}" for n in range(count)}, size)


def save_animation(file, frames, milliseconds):
    frames[0].save(file, save_all=True, append_images=frames[1:], duration=milliseconds)
    return file


def save_clip(file, frames, codec="libx264", *, sound=False, rate=30, **options):
    """`frames` are pictures or arrays."""
    with av.open(str(file), "w") as container:
        video = container.add_stream(codec, rate=rate, options=options)
        video.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        audio = container.add_stream("aac", rate=8000) if sound else None
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
            if number == 0:
                video.width, video.height = frame.width, frame.height
            container.mux(video.encode(frame))
        container.mux(video.encode())
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 1024), np.float32), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux([*audio.encode(silence), *audio.encode()])
    return file


def likeness(image, picture):
    """The share of the pixels in which a saved image agrees with a picture."""
    seen = np.asarray(image.load().resize(picture.size).convert("L"), int)
    return float((abs(seen - np.asarray(picture.convert("L"))) < 48).mean())


def hidden_messages(folder):
    """Four posts whose ids are words that a first look at their pictures misses."""
    calm, late = lettered("Have a nice day"), lettered("The late frame")
    middle = lettered("The middle of the clip", (1280, 720), font=56)
    drawn = [calm.resize(middle.size)] * 400
    drawn[200:215] = [middle] * 15
    calm.save(folder / "first.png")
    lettered("The second picture").save(folder / "second.png")
    screenshot().save(folder / "tall.png")
    posts = {
        "late frame": [save_animation(folder / "late.gif", [calm, late], [20, 3000])],
        "message number 8": [folder / "tall.png"],
        "second picture": [folder / "first.png", folder / "second.png"],
        "middle of the clip": [save_clip(folder / "clip.mp4", drawn, preset="ultrafast")],
    }
    return [{"id": id, "text": "lol", "images": list(map(str, posts[id]))} for id in posts]
