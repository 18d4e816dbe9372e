"""Keep users' labels and file names text, wherever they are shown."""

import re

# Control characters, line separators, overrides of the writing direction, and the lone
# surrogates with which Python spells file names that are not UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")


def valid_text(text: str) -> str:
    """Text that can be stored as UTF-8, which a file name need not be."""
    return text.encode(errors="backslashreplace").decode()


def terminal_text(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def spreadsheet_text(text: str) -> str:
    """A CSV cell that a spreadsheet does not run: a leading apostrophe marks it as text."""
    text = terminal_text(text)
    return f"'{text}" if _FORMULA.match(text) else text


def from_spreadsheet(cell: str) -> str:
    """A CSV cell without the apostrophe that `spreadsheet_text` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 image", "2,000 images"."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith(('x', 'ch')) else 's'}"
