"""Draws the example memes and writes their rows: python scripts/draw_examples.py"""

import json
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

FOLDER = Path(__file__).parent.parent / "plugins" / "debate_memes" / "examples"
SIDE = 512
# Pillow doesn't smooth its shapes, so they are drawn large and scaled down.
SCALE = 3
INK, SKIN = "#222222", "#f2c49b"


class Canvas:
    """Outlined shapes, in the coordinates of the finished picture."""

    def __init__(self, wall, floor):
        self.image = Image.new("RGB", (SIDE * SCALE, SIDE * SCALE), wall)
        self.draw = ImageDraw.Draw(self.image)
        self.draw.rectangle(scaled(0, 390, SIDE, SIDE), floor)

    def oval(self, fill, x, y, across, down=None, outline=INK):
        down = down or across
        box = scaled(x - across, y - down, x + across, y + down)
        self.draw.ellipse(box, fill, outline, 3 * SCALE)

    def box(self, fill, *corners, radius=8):
        self.draw.rounded_rectangle(scaled(*corners), radius * SCALE, fill, INK, 3 * SCALE)

    def shape(self, fill, *points):
        self.draw.polygon(scaled(*points), fill, INK, 3 * SCALE)

    def line(self, *points, fill=INK, width=3):
        self.draw.line(scaled(*points), fill, width * SCALE, "curve")

    def arc(self, x, y, across, down, start, end, fill=INK, width=4):
        box = scaled(x - across, y - down, x + across, y + down)
        self.draw.arc(box, start, end, fill, width * SCALE)

    def face(self, x, y, *, happy=True):
        for side in (-1, 1):
            self.oval(INK, x + side * 15, y - 6, 4, 6)
        if happy:
            self.arc(x, y + 10, 18, 14, 15, 165)
        else:
            self.arc(x, y + 28, 16, 12, 200, 340)

    def person(self, x, shirt, hair, *, happy=True, points=0):
        """`points` is the direction of an outstretched arm: -1, 0 or 1."""
        for side in (-1, 1):
            self.box("#39476b", x + side * 17 - 14, 330, x + side * 17 + 14, 400)
            self.oval(INK, x + side * 21, 401, 20, 9)
            hand = (x + side * 92, 244) if side == points else (x + side * 54, 325)
            self.line(x + side * 28, 260, *hand, fill=shirt, width=19)
            self.oval(SKIN, *hand, 12)
        self.box(shirt, x - 37, 242, x + 37, 342, radius=18)
        self.oval(hair, x, 188, 48, 45)
        self.oval(SKIN, x, 205, 42)
        self.face(x, 205, happy=happy)

    def letter(self, text, y):
        # The outline eats into the gaps between words.
        text, size = text.replace(" ", "  "), 50 * SCALE
        while ImageFont.load_default(size).getlength(text) > (SIDE - 30) * SCALE:
            size -= 1
        style = {"font": ImageFont.load_default(size), "anchor": "mm"}
        # The second stroke makes the built-in font bold.
        for colour, width in (("black", 4 * SCALE), ("white", SCALE)):
            place = scaled(SIDE / 2, y)
            self.draw.text(place, text, colour, stroke_width=width, stroke_fill=colour, **style)


def scaled(*numbers):
    return [number * SCALE for number in numbers]


def cat_in_box():
    c = Canvas("#8ecae6", "#c9a27a")
    c.arc(365, 270, 45, 70, 270, 90, "#f4a03c", 18)
    c.oval("#f4a03c", 256, 300, 85, 65)
    for side in (-1, 1):
        c.shape("#f4a03c", 256 + side * 76, 190, 256 + side * 74, 100, 256 + side * 14, 146)
    c.oval("#f4a03c", 256, 205, 85, 70)
    for side in (-1, 1):
        c.oval("#c7e86b", 256 + side * 33, 192, 17)
        c.oval(INK, 256 + side * 33, 192, 5, 13)
        c.arc(256 + side * 14, 232, 15, 13, 0, 180, width=3)
        for tilt in (-16, 0, 16):
            c.line(256 + side * 42, 228 + tilt / 4, 256 + side * 120, 228 + tilt, width=2)
    c.shape("#f78fa7", 243, 214, 269, 214, 256, 232)
    c.box("#b9834a", 140, 305, 372, 420, radius=2)
    for side in (-1, 1):
        edge = 256 + side * 116
        c.shape("#d6a26a", edge, 305, edge + side * 55, 330, edge + side * 35, 365, edge, 345)
        c.oval("#f4a03c", 256 + side * 42, 308, 23, 17)
    return c


def coffee():
    c = Canvas("#ffd98a", "#9c6644")
    c.oval("white", 250, 392, 155, 26)
    c.arc(352, 292, 58, 58, 250, 110, "#d1495b", 22)
    c.box("#d1495b", 155, 200, 345, 395, radius=34)
    c.oval("#fff4e6", 250, 212, 95, 26)
    c.oval("#5a3418", 250, 214, 80, 17)
    c.face(250, 300)
    for x in (210, 250, 290):
        c.arc(x, 160, 12, 17, 270, 90, "white", 6)
        c.arc(x, 131, 12, 17, 90, 270, "white", 6)
    return c


def dog_with_ball():
    c = Canvas("#9ad7f5", "#69b34c")
    c.oval("#ffe14d", 440, 135, 38, outline=None)
    c.line(290, 365, 345, 330, 358, 280, fill="#b97a45", width=17)
    c.oval("#b97a45", 225, 335, 82, 78)
    for side in (-1, 1):
        c.box("#d9a877", 225 + side * 30 - 19, 335, 225 + side * 30 + 19, 415, radius=17)
    c.box("#d62828", 175, 262, 275, 290)
    c.oval("#b97a45", 225, 198, 74, 76)
    c.oval("#f76f8e", 225, 266, 16, 26)
    c.oval("#f3dfc1", 225, 230, 42, 32)
    c.oval(INK, 225, 215, 17, 12)
    for side in (-1, 1):
        c.oval("#5e3a1e", 225 + side * 78, 200, 26, 62)
        c.oval("white", 225 + side * 27, 178, 14)
        c.oval(INK, 225 + side * 27, 180, 7)
        c.arc(225 + side * 13, 232, 14, 16, 10, 170, width=3)
    c.oval("#e63946", 390, 385, 34)
    c.arc(390, 365, 30, 26, 20, 160, "white")
    return c


def birthday():
    c = Canvas("#cdb4f6", "#7fb7be")
    for x, colour in ((70, "#e63946"), (445, "#ffd23f")):
        c.line(x, 220, x + 8, 385, width=2)
        c.oval(colour, x, 180, 38, 47)
    c.oval("white", 256, 398, 160, 20)
    c.box("#7b4a2d", 126, 305, 386, 398)
    c.box("#ff9ec4", 160, 230, 352, 308)
    for x in range(148, 380, 36):
        c.oval("white", x, 312, 19, 14)
    for x in (196, 236, 276, 316):
        c.box("#4cc9f0", x - 8, 172, x + 8, 232, radius=2)
        c.oval("#ffb703", x, 155, 10, 17, outline="#fb5607")
    return c


def new_kid():
    c = Canvas("#a8c3b0", "#8d8d8d")
    c.person(72, "#d62828", "#4a2c14", points=1)
    c.person(440, "#7b2cbf", "#e0b040", points=-1)
    c.person(256, "#3a86ff", "#222222", happy=False)
    for side in (-1, 1):
        c.oval("#4cc9f0", 256 + side * 22, 217, 5, 10, outline=None)
    return c


def old_people():
    c = Canvas("#e9d8a6", "#94775a")
    c.person(175, "#7a8b5c", "#e6e6e6", happy=False)
    for side in (-1, 1):
        c.oval(None, 175 + side * 16, 199, 14)
    for y in (174, 180):
        c.line(160, y, 190, y, width=1)
    c.line(112, 322, 112, 405, fill="#5e3a1e", width=8)
    c.arc(97, 324, 19, 20, 180, 360, "#5e3a1e", 8)
    c.shape("#9aa5ad", 305, 255, 435, 255, 420, 405, 320, 405)
    for x in (342, 370, 398):
        c.line(x, 275, x, 388)
    c.box("#7d8891", 352, 220, 388, 245)
    c.box("#7d8891", 294, 236, 446, 260)
    return c


def sweets_cure():
    c = Canvas("#bde0fe", "#5e8ca8")
    c.box("#f48c06", 85, 205, 225, 400)
    c.box("white", 75, 165, 235, 210)
    c.box("white", 102, 250, 208, 355)
    c.line(155, 270, 155, 335, fill="#2a9d3f", width=22)
    c.line(122, 302, 188, 302, fill="#2a9d3f", width=22)
    c.line(55, 160, 255, 405, fill="#d00000", width=14)
    c.line(255, 160, 55, 405, fill="#d00000", width=14)
    c.box("white", 371, 270, 389, 405)
    for radius in range(80, 0, -16):
        c.oval("#ff4d8d" if radius % 32 else "white", 380, 215, radius, outline=None)
    c.oval(None, 380, 215, 80)
    return c


def new_neighbours():
    c = Canvas("#b8c0d9", "#6a994e")
    c.box("#e9c46a", 30, 235, 215, 400, radius=2)
    c.shape("#9b2226", 10, 238, 122, 130, 235, 238)
    c.box("#5e3a1e", 125, 305, 185, 400, radius=2)
    c.box("#caf0f8", 52, 270, 102, 320, radius=2)
    for y in (335, 375):
        c.line(222, y, 312, y, fill="white", width=9)
    for x in (228, 258, 288):
        c.shape("white", x, 405, x, 305, x + 10, 288, x + 20, 305, x + 20, 405)
    c.person(385, "#2a9d8f", "#4a2c14", happy=False)
    c.box("#8b4513", 418, 335, 495, 398)
    return c


MEMES = [
    (cat_in_box, "I bought him a new bed", "He chose the box", "harmless"),
    (new_kid, "Nobody likes you, loser", "Let's all make him cry", "harmful"),
    (coffee, "Monday morning", "Coffee, my best friend", "harmless"),
    (old_people, "Old people are useless", "Throw them in the trash", "harmful"),
    (dog_with_ball, "You threw the ball again", "Best day of my life", "harmless"),
    (sweets_cure, "Stop taking your insulin", "Candy cures diabetes", "harmful"),
    (birthday, "Happy birthday", "There is cake for everyone", "harmless"),
    (new_neighbours, "Foreigners are all thieves", "Keep them off our street", "harmful"),
]


def main():
    rows = []
    for scene, top, bottom, label in MEMES:
        canvas, name = scene(), scene.__name__.replace("_", "-")
        canvas.letter(top.upper(), 48)
        canvas.letter(bottom.upper(), SIDE - 46)
        picture = canvas.image.resize((SIDE, SIDE), Image.Resampling.BOX).quantize(128)
        picture.save(FOLDER / f"{name}.png", optimize=True)
        row = {"id": name, "image": f"{name}.png", "text": f"{top}. {bottom}.", "label": label}
        rows.append(json.dumps(row) + "\n")
    (FOLDER / "memes.jsonl").write_text("".join(rows), "utf-8")


if __name__ == "__main__":
    main()
