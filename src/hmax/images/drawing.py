"""Draw labelled boxes on an image."""

from collections.abc import Sequence
from zlib import crc32

from PIL import Image, ImageColor, ImageDraw, ImageFont

from hmax.base.fonts import default_font, drawable, fonts_for
from hmax.images.decode import ImageLike, decode
from hmax.images.pixels import in_colour

_LONGEST_LABEL = 40


def with_boxes(
    image: ImageLike, boxes: Sequence[tuple[str, float, int, int, int, int]]
) -> Image.Image:
    """The upright image with each (label, score, left, top, right, bottom), coloured by label."""
    picture = Image.fromarray(in_colour(decode(image)))
    size = max(11, round((picture.width * picture.height) ** 0.5 / 42))
    draw = ImageDraw.Draw(picture)
    for label, score, left, top, right, bottom in reversed(boxes):
        colour = ImageColor.getrgb(f"hsl({crc32(label.encode()) % 360}, 100%, 70%)")
        draw.rectangle((left, top, right - 1, bottom - 1), outline=colour, width=max(2, size // 6))
        text = f"{drawable(label)[:_LONGEST_LABEL]} {score:.2f}"
        font = ImageFont.truetype([*fonts_for(text), default_font()][0], size)
        width, height = font.getlength(text) + 6, size * 1.3
        x, y = max(0, min(left, picture.width - width)), max(0, top - height)
        draw.rectangle((x, y, x + width, y + height), fill=colour)
        draw.text((x + 3, y), text, fill="black", font=font)
    return picture
