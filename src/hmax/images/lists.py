"""Read a CSV list of images or of examples, as people and spreadsheets save it."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hmax.base.errors import HmaxError
from hmax.base.limits import MAX_LIST_BYTES
from hmax.base.text import from_spreadsheet, spreadsheet_text, terminal_text
from hmax.images.boxes import SIDES, Edges, parse_box
from hmax.images.label_folders import label_of
from hmax.images.labels import clean_label

LIST_SUFFIXES = frozenset({".csv", ".tsv"})
#: The column that says "yes" in a row with no label, for a photo that shows no object.
BACKGROUND = "background"
_WHOLE_NUMBER = re.compile(r"([0-9]{1,18})([.,]0+)?")
_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # how far down the header may stand


class Row(NamedTuple):
    """One row of a list, and the `line` on which it starts."""

    path: Path
    label: str | None
    box: Edges | None
    background: bool
    line: int


def read_list(file: Path, *, labelled: bool = True, boxed: bool = False) -> list[Row]:
    """The rows of a list. Paths are relative to it.

    Titles above the header, empty rows and other columns are passed over, and so are the labels
    unless `labelled`, and the boxes unless `boxed`.
    """
    start, header, rows = _table(file, "path")
    if boxed:
        _check_sides(file, start, header)
    has_box, entries = boxed and set(SIDES) <= set(header), []
    for number, row in rows:
        path = _locate(file.parent, row["path"])
        with _at_line(file, number):
            label = _label(row["label"], path) if row.get("label") and labelled else None
            box = parse_box([row.get(side, "") for side in SIDES]) if has_box else None
        background = labelled and label is None and row.get(BACKGROUND, "").casefold() == "yes"
        entries.append(Row(path, label, box, background, number))
    if not entries:
        raise HmaxError(f"The list '{file}' names no images; add rows under its header.")
    return entries


def read_labels(file: Path) -> dict[int, str]:
    """The label for each example's id, from a list with those columns. A blank one gives none."""
    start, header, rows = _table(file, "id")
    if "label" not in header:
        raise HmaxError(f"Line {start} of '{file}' has no column named 'label'; add one.")
    labels: dict[int, str] = {}
    for number, row in rows:
        with _at_line(file, number):
            if not (whole := _WHOLE_NUMBER.fullmatch(row["id"])):
                raise HmaxError(f"The id {row['id']!r:.40} is not a whole number.")
            example, label = int(whole[1]), row.get("label") and clean_label(row["label"])
            if label and labels.setdefault(example, label) != label:
                raise HmaxError(f"The id {example} has the label {labels[example]!r} further up.")
    if not labels:
        raise HmaxError(f"The list '{file}' gives no labels; add rows under its header.")
    return labels


def label_cell(label: str) -> str:
    """A label as a cell of a list beside its folder: `spreadsheet_text`, but with line breaks."""
    first, *others = label.split("\n")
    return "\n".join([spreadsheet_text(first), *map(terminal_text, others)])


def _label(cell: str, image: Path) -> str:
    """Where `label_cell` or reading may have altered a label, the image's folder has it exactly."""
    if "\\" in cell or "\n" in cell:
        with suppress(HmaxError):
            exact = label_of(image.parent)
            if from_spreadsheet(label_cell(exact)).split() == cell.split():
                return exact
    return clean_label(cell)


def _table(file: Path, key: str) -> tuple[int, list[str], Iterator[tuple[int, dict[str, str]]]]:
    """The line and the names of the header that has the column `key`, and each row by its line."""
    lines = _lines(file)
    start, delimiter, header = _find_header(file, lines, key)

    def rows() -> Iterator[tuple[int, dict[str, str]]]:
        for number, cells in _rows(file, lines, start, delimiter):
            if any(cells) and _names(cells) != header:
                with _at_line(file, number):
                    row = _fields(cells, header, delimiter, key)
                yield number, row

    return start, header, rows()


@contextmanager
def _at_line(file: Path, number: int) -> Iterator[None]:
    try:
        yield
    except HmaxError as error:
        raise HmaxError(f"Line {number} of '{file}': {error}") from None


def _check_sides(file: Path, line: int, header: list[str]) -> None:
    """Refuse a header that has only part of a box, which would be taught as no box."""
    counts = {side: header.count(side) for side in SIDES}
    given = [side for side in SIDES if counts[side]]
    if len(given) > 1 and given not in (["left", "right"], ["top", "bottom"]):
        for side in (side for side in SIDES if counts[side] != 1):
            raise HmaxError(
                f"Line {line} of '{file}' has {counts[side] or 'no'} columns named {side!r}; "
                f"a box needs one each of {', '.join(SIDES)}."
            )


def _lines(file: Path) -> list[str]:
    try:
        if file.stat().st_size > MAX_LIST_BYTES:
            raise HmaxError(f"The list '{file}' is over {MAX_LIST_BYTES:,} bytes; split it.")
        return list(io.StringIO(file.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise HmaxError(f"Cannot read the list '{file}': {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise HmaxError(f"The list '{file}' is not UTF-8 text; save it as 'CSV UTF-8'.") from error


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().casefold() for cell in cells]


def _find_header(file: Path, lines: list[str], key: str) -> tuple[int, str, list[str]]:
    """The number of the header's line, its delimiter and its column names."""
    for number, line in enumerate(lines[:_TITLE_LINES], 1):
        for delimiter in _DELIMITERS:
            start = line[: csv.field_size_limit()]
            header = _names(next(csv.reader([start], delimiter=delimiter, skipinitialspace=True)))
            if header.count(key) > 1 or (key in header and header.count("label") > 1):
                raise HmaxError(f"Line {number} of '{file}' names a column twice; remove one.")
            if key in header:
                return number, delimiter, header
    raise HmaxError(f"The list '{file}' has no column named '{key}'; start it with '{key},label'.")


def _rows(
    file: Path, lines: list[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a quotation mark left open would swallow the rows after it without a word.
    body = (line.rstrip(" \n") + "\n" for line in lines[start:])
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = start + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = start + reader.line_num + 1
    except csv.Error as error:
        raise HmaxError(
            f"Line {number} of '{file}' is not valid CSV ({error}); check its quotation marks."
        ) from error


def _fields(cells: list[str], header: list[str], delimiter: str, key: str) -> dict[str, str]:
    if any(cells[len(header) :]):
        raise HmaxError(
            f"The row has {len(cells)} cells under {len(header)} columns; "
            f"put quotation marks around a cell that holds {delimiter!r}."
        )
    row = dict(zip(header, map(from_spreadsheet, cells), strict=False))
    if not row.get(key):
        raise HmaxError(f"The row has no {key}; fill it in or delete the row.")
    return row


def _locate(folder: Path, name: str) -> Path:
    """The file that `name` means, though it was written on a system that spells paths otherwise."""
    if name.isascii() and "\\" not in name:
        return folder / name
    slashed = name.replace("\\", "/")
    spellings = (name, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed))
    return folder / next((one for one in spellings if os.path.lexists(folder / one)), name)
