"""The answers of `hmax recognize` in each format."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import hmax
from hmax.cli.rows import SIDES, CsvRows, Format, Table, write_json

if TYPE_CHECKING:
    from hmax.images.find import Source

#: One input's answer, as its JSON line has it.
Record: TypeAlias = dict[str, Any]

UNKNOWN = "(unknown)"
_LABELS_SAMPLED = 200  # to size a column by


def answer_writer(
    format: Format, sources: list["Source"], memory: "hmax.Memory", top: int, boxes: bool
) -> Callable[[Record], None]:
    """A function that writes one record. With `boxes`, a table or CSV has a row for each box."""
    if format is Format.JSONL:
        return write_json
    timed = any(source.is_video for source in sources)
    if format is Format.CSV:
        return _csv_writer(timed, min(top, memory.n_objects), boxes)
    labels = [one.label for one in memory.objects(limit=_LABELS_SAMPLED)]
    paths = [f"{source.path}{' 000.00 s' if timed else ''}" for source in sources]
    details = "other matches, or box" if boxes else "other matches"
    columns = {"path": paths, "label": [UNKNOWN, *labels], "score": [], details: []}
    table = cache(lambda: Table(columns))

    def write(record: Record) -> None:
        for cells in _table_rows(record):
            table().write(*cells)

    return write


def _csv_writer(timed: bool, top: int, boxes: bool) -> Callable[[Record], None]:
    ranked = [f"{name}_{n}" for n in range(1, top + 1) for name in ("label", "score", "example")]
    columns = ["path", *(["frame", "time"] if timed else []), "label", "score"]
    if boxes:
        columns += [*SIDES, "error", "count", "image_label", "image_score"]
    else:
        columns += ["searched", *ranked, "error"]
    rows = cache(lambda: CsvRows(columns))  # so that a refused request writes no header

    def write(record: Record) -> None:
        for row in _box_rows(record) if "boxes" in record else [_flat(record)]:
            rows().write(
                {name: round(x, 4) if isinstance(x, float) else x for name, x in row.items()}
            )

    return write


def _flat(record: Record) -> Record:
    row = dict(record)
    for rank, match in enumerate(row.pop("matches", []), 1):
        row.update({f"{name}_{rank}": value for name, value in match.items()})
    return row


def _box_rows(record: Record) -> list[Record]:
    """A row for each box, or one for none. Each repeats the answer for the whole image."""
    row: Record = {name: record[name] for name in ("path", "frame", "time") if name in record}
    row |= {"image_label": record["label"], "image_score": record["score"]}
    return [row | box | {"count": record["counts"][box["label"]]} for box in record["boxes"]] or [
        row
    ]


def _table_rows(record: Record) -> Iterator[tuple[str, str, str, str]]:
    """The answer for the whole image, and below it any boxes and their counts."""
    place, time = record["path"], record.get("time")
    if "frame" in record:
        place += f" page {record['frame'] + 1}" if time is None else f" {time:6.2f} s"
    if "error" in record:
        yield place, "(error)", "", ""
        return
    others = record["matches"][record["label"] is not None :]
    details = ", ".join(f"{match['label']} {match['score']:.2f}" for match in others)
    yield place, record["label"] or UNKNOWN, f"{record['score']:.2f}", details
    if "boxes" in record:
        for box in record["boxes"]:
            edges = ", ".join(str(box[side]) for side in SIDES)
            yield place, box["label"], f"{box['score']:.2f}", f"box {edges}"
        counts = ", ".join(f"{count} × {label}" for label, count in record["counts"].items())
        yield place, "(found)", "", counts or "nothing"
