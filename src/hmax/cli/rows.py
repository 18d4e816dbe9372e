"""Results on stdout, a row at a time: a table for people, CSV or JSON lines for programs."""

import csv
import io
import json
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from hmax.base.text import spreadsheet_text, terminal_text

SIDES = "left", "top", "right", "bottom"
_WIDEST_COLUMN = 60


class Format(StrEnum):
    """How results are written."""

    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


FormatOption = Annotated[Format, typer.Option("--format", help="How to write the results.")]


def write_json(record: Mapping[str, Any]) -> None:
    """Write one JSON line. It is ASCII, so no terminal or encoding can alter it."""
    print(json.dumps(record), flush=True)


class CsvRows:
    """CSV in UTF-8, whose text a spreadsheet does not run."""

    def __init__(self, columns: Sequence[str]) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        self._writer = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
        self._writer.writeheader()

    def write(self, row: Mapping[str, Any]) -> None:
        """Write one row; the columns it lacks stay empty."""
        self._writer.writerow(
            {key: spreadsheet_text(x) if isinstance(x, str) else x for key, x in row.items()}
        )
        sys.stdout.flush()


class Table:
    """Aligned columns that are printed as they come, each as wide as its heading or samples."""

    def __init__(self, columns: Mapping[str, Sequence[str]]) -> None:
        self._widths = [
            min(_WIDEST_COLUMN, max(_width(terminal_text(text)) for text in (heading, *samples)))
            for heading, samples in columns.items()
        ]
        self.write(*(heading.upper() for heading in columns))

    def write(self, *cells: str) -> None:
        """Write one row. A cell too long for its column is never cut."""
        padded = (
            text + " " * (width - _width(text))
            for text, width in zip(map(terminal_text, cells), self._widths, strict=True)
        )
        print("  ".join(padded).rstrip(), flush=True)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def write_rows(format: Format, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Write a whole table. None is an empty cell."""
    if format is Format.TABLE:
        cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
        table = Table({name: [row[i] for row in cells] for i, name in enumerate(columns)})
        for line in cells:
            table.write(*line)
        return
    write = CsvRows(columns).write if format is Format.CSV else write_json
    for row in rows:
        write(dict(zip(columns, row, strict=True)))
