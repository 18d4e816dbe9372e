"""`hmax recognize`."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from itertools import groupby, tee
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

import hmax
from hmax.base.errors import ImageError
from hmax.cli import options, show
from hmax.cli.answers import Record, answer_writer
from hmax.cli.rows import Format, FormatOption
from hmax.memory.results import Scene

if TYPE_CHECKING:
    from hmax.images.decode import Decoding, ImageLike
    from hmax.images.find import Source
    from hmax.images.label_folders import LabelFolders

#: Gives the fields of each image's answer, or its error, in order. An image comes after its name.
Answerer: TypeAlias = Callable[[Iterable[tuple[str, "ImageLike"]]], Iterator[Record | ImageError]]


def recognize(
    memory: options.MemoryPath,
    paths: options.Paths,
    top: Annotated[int, typer.Option(min=1, metavar="K", help="How many matches to give.")] = 3,
    threshold: options.Threshold = None,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Compare the whole image with every example.")
    ] = False,
    locate: Annotated[
        bool, typer.Option("--locate", help="Find taught objects in a scene, and give their boxes.")
    ] = False,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Locate, and save the pictures in a new or empty folder."),
    ] = None,
    format: FormatOption = Format.TABLE,
    step: options.Step = 1,
    device: options.Device = None,
    jobs: options.Jobs = None,
) -> None:
    """Name the object in each image or video frame.

    There is one line for each input, in order. An image that fits nothing taught is unknown,
    which is an answer and not a failure.

    \b
      hmax recognize things.hmax new.jpg
      hmax recognize things.hmax holiday/ --format csv > answers.csv
      hmax recognize things.hmax shelf.jpg --locate --draw boxes/
      hmax recognize things.hmax clip.mp4 --step 10 --format jsonl
    """
    from hmax.base.output import new_folder
    from hmax.images.find import find_images
    from hmax.images.label_folders import LabelFolders

    with hmax.Memory(memory, create=False, n_jobs=jobs, device=device) as opened:
        found = find_images(paths, labelled=False, videos=True, missing_ok=True)
        show.skipped(found)
        decoding, locate = opened.decoding, locate or draw is not None
        choices = {"top": top, "threshold": threshold, "exhaustive": exhaustive, "locate": locate}
        write = answer_writer(format, found.sources, opened, top, locate)
        with nullcontext() if draw is None else new_folder(draw) as folder:
            answer = partial(_answers, opened, choices, LabelFolders(folder) if folder else None)
            records = _records(
                answer,
                found.sources,
                step,
                decoding._replace(short_edge=None) if locate else decoding,
            )
            failed = _write_all(records, write, len(found.sources))
    if failed:
        raise typer.Exit(1)


def _answers(
    memory: "hmax.Memory",
    choices: dict[str, Any],
    pictures: "LabelFolders | None",
    images: Iterable[tuple[str, "ImageLike"]],
) -> Iterator[Record | ImageError]:
    asked, ahead = tee(images)
    results = memory.stream((image for _, image in ahead), **choices)
    for result, (name, image) in zip(results, asked, strict=True):
        if isinstance(result, ImageError):
            yield result
            continue
        matches = [
            {"label": match.label, "score": match.score, "example": match.example}
            for match in result.matches
        ]
        record = {**result._asdict(), "matches": matches}
        if isinstance(result, Scene):
            record |= {"boxes": [box._asdict() for box in result.boxes], "counts": result.counts}
            if pictures is not None:
                result.draw(image).save(pictures.place(None, name, ".jpg"), quality=90)
        yield record


def _records(
    answer: Answerer, sources: list["Source"], step: int, decoding: "Decoding"
) -> Iterator[Record]:
    for is_video, run in groupby(sources, key=lambda source: source.is_video):
        paths = [source.path for source in run]
        if is_video:
            for path in paths:
                yield from _video_records(answer, path, step, decoding)
        else:
            yield from map(_record, paths, answer((path.stem, path) for path in paths))


def _video_records(
    answer: Answerer, path: Path, step: int, decoding: "Decoding"
) -> Iterator[Record]:
    """A record for each frame that can be read, then one for the error if there is one."""
    from hmax.images.video import frames

    moments: deque[Record] = deque()
    errors = []

    def images() -> Iterator[tuple[str, "ImageLike"]]:
        try:
            for frame in frames(path, step=step, **decoding._asdict()):
                moments.append({"frame": frame.index, "time": frame.time and round(frame.time, 3)})
                yield f"{path.stem}-{frame.index:06}", frame.image
        except ImageError as error:
            errors.append(error)

    for fields in answer(images()):
        yield {"path": str(path), **moments.popleft(), **_record(path, fields)}
    for error in errors:
        yield _record(path, error)


def _record(path: Path, fields: Record | ImageError) -> Record:
    if isinstance(fields, ImageError):
        return {"path": str(path), "error": str(fields).removeprefix(f"{path}: ")}
    return {"path": str(path), **fields}


def _write_all(records: Iterable[Record], write: Callable[[Record], None], total: int) -> int:
    """Write the records as they come, and return how many are failures."""
    done = failed = 0
    with show.progress("Recognising", wanted=total > 1 and not sys.stdout.isatty()) as progress:
        for record in records:
            write(record)
            if "error" in record:
                failed += 1
                show.error(f"{record['path']}: {record['error']}")
            done += not record.get("frame")
            progress(min(done, total), total)
    return failed
