"""Find fonts for users' text, in whatever script it is."""

import logging
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from hmax.base.text import terminal_text


def default_font() -> str:
    """Matplotlib's font, which has far more scripts than Pillow's. Importing it would be slow."""
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None
    return str(Path(spec.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")


def drawable(text: str) -> str:
    """One line, in which a character that no font has is spelled out and not drawn as a box."""
    return "".join(
        one if one.isascii() or _font_of(one) else one.encode("unicode_escape").decode()
        for one in terminal_text(text)
    )


def fonts_for(text: str) -> list[str]:
    """The files of the fonts that some text needs beside the default."""
    found = dict.fromkeys(_font_of(one) for one in text if not one.isascii())
    return [file for file in found if file not in (None, default_font())]  # type: ignore[misc]


@cache
def _font_of(character: str) -> str | None:
    from matplotlib.ft2font import FT2Font

    for files in (lambda: [default_font()], _installed):
        for file in files():
            with suppress(OSError, RuntimeError):
                if (font := FT2Font(file)).scalable and font.get_char_index(ord(character)):
                    return file
    _advise()
    return None


@cache
def _installed() -> list[str]:
    """The system's fonts, plain styles first, without the one that has a box for everything."""
    from matplotlib.font_manager import findSystemFonts

    files = [file for file in findSystemFonts() if "lastresort" not in file.lower()]
    return sorted(
        files, key=lambda file: ("bold" in file.lower(), "sans" not in file.lower(), file)
    )


@cache
def _advise() -> None:
    logging.getLogger("hmax").warning(
        "No font here has some characters of a label, so they are spelled out; "
        "install one that does, such as Noto Sans CJK."
    )
