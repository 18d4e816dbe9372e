"""`hmax teach`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import hmax
from hmax.base.errors import HmaxError, ImageError
from hmax.base.text import counted
from hmax.cli import options, show

if TYPE_CHECKING:
    from hmax.images.find import Source
    from hmax.memory.results import Taught

_VIDEO_EDGE = 360  # the least short edge at which a clip's views are kept


def teach(
    memory: options.MemoryPath,
    paths: options.Paths,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="The name of the object in all the images.")
    ] = None,
    preset: options.Preset = None,
    hashing: options.Hashing = None,
    bits: options.Bits = None,
    tables: options.Tables = None,
    seed: options.Seed = None,
    dictionary: options.DictionaryFile = None,
    settings: options.Settings = None,
    device: options.Device = None,
    jobs: options.Jobs = None,
) -> None:
    """Teach objects from photos or short videos.

    The memory is created if need be, and keeps the model that it was created with. An image
    that it has already adds nothing, so an interrupted run can simply be repeated.

    \b
      hmax teach things.hmax photos/                    one subfolder per object
      hmax teach things.hmax a.jpg b.jpg --label mug
      hmax teach things.hmax list.csv                   columns path and label
    """
    from hmax.images.find import find_images

    model = options.memory_model(preset, hashing, bits, tables, seed, dictionary, settings)
    with hmax.Memory(memory, n_jobs=jobs, device=device, **model) as opened:
        found = find_images(paths, label, videos=True)
        sources = [source for source in found.sources if source.label is not None]
        unlabelled = [source.path for source in found.sources if source.label is None]
        if not sources:
            raise HmaxError(
                f"'{paths[0]}' gives no labels; add --label NAME, or put each object's images "
                "in a subfolder with its name."
            )
        show.skipped(found)
        for path in unlabelled:
            show.error(f"{path}: The image has no label; name one in the list or with --label.")
        failed = _report(list(_lessons(opened, sources)))
        if len(opened):
            objects = counted(opened.n_objects, "object")
            show.message(f"{memory} holds {objects} in {counted(len(opened), 'example')}.")
    if failed or unlabelled:
        raise typer.Exit(1)


def _lessons(memory: "hmax.Memory", sources: list["Source"]) -> Iterator["Taught"]:
    """Teach the images together, then each video."""
    if images := [source for source in sources if not source.is_video]:
        paths, labels = zip(*images, strict=True)
        with show.progress("Teaching") as progress:
            yield memory.teach(list(paths), list(labels), progress=progress)
    for source in sources:
        if source.is_video:
            yield _teach_video(memory, source)


def _teach_video(memory: "hmax.Memory", source: "Source") -> "Taught":
    from hmax.images.video import distinct_views, frame_name
    from hmax.memory.results import Taught

    try:
        with show.progress(f"Watching {source.path.name}"):
            views = distinct_views(source.path, short_edge=_VIDEO_EDGE)
    except ImageError as error:
        return Taught(0, 0, [], [error])
    show.message(f"{source.path}: {counted(len(views), 'distinct view')}.")
    names = [frame_name(source.path, view) for view in views]
    return memory.teach([view.image for view in views], str(source.label), names=names)


def _report(lessons: list["Taught"]) -> int:
    """Say what was taught and what went amiss, and return the number of failures."""
    for lesson in lessons:
        for error in lesson.errors:
            show.error(error)
        for name, label, other in lesson.conflicts:
            show.message(f"Warning: {name} is taught both as '{label}' and as '{other}'.")
    parts = [f"Taught {counted(sum(lesson.added for lesson in lessons), 'image')}"]
    if repeated := sum(lesson.repeated for lesson in lessons):
        parts.append(f"{repeated:,} known already")
    if failed := sum(len(lesson.errors) for lesson in lessons):
        parts.append(f"{failed:,} failed")
    show.message(f"{'; '.join(parts)}.")
    return failed
