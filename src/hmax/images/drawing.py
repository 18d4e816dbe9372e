"""Draw labelled boxes on an image."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from zlib import crc32

from PIL import Image, ImageColor, ImageDraw, ImageFont

from hmax.base.text import terminal_text
from hmax.images.decode import ImageLike, decode
from hmax.images.pixels import in_colour

_LONGEST_LABEL = 40


def with_boxes(
    image: ImageLike, boxes: Sequence[tuple[str, float, int, int, int, int]]
) -> Image.Image:
    """The upright image with each (label, score, left, top, right, bottom), coloured by label."""
    picture = Image.fromarray(in_colour(decode(image)))
    size = max(11, round((picture.width * picture.height) ** 0.5 / 42))
    draw, font = ImageDraw.Draw(picture), ImageFont.truetype(_font(), size)
    for label, score, left, top, right, bottom in reversed(boxes):
        colour = ImageColor.getrgb(f"hsl({crc32(label.encode()) % 360}, 100%, 70%)")
        draw.rectangle((left, top, right - 1, bottom - 1), outline=colour, width=max(2, size // 6))
        text = f"{terminal_text(label)[:_LONGEST_LABEL]} {score:.2f}"
        width, height = font.getlength(text) + 6, size * 1.3
        x, y = max(0, min(left, picture.width - width)), max(0, top - height)
        draw.rectangle((x, y, x + width, y + height), fill=colour)
        draw.text((x + 3, y), text, fill="black", font=font)
    return picture


def _font() -> Path:
    """Matplotlib's font, which has far more scripts than Pillow's. Importing it would be slow."""
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
