"""`hmax sort`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import hmax
from hmax.base.errors import ImageError
from hmax.base.text import counted
from hmax.cli import options, show


def sort(
    memory: options.MemoryPath,
    paths: options.Paths,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")
    ],
    threshold: options.Threshold = None,
    device: options.Device = None,
    jobs: options.Jobs = None,
) -> None:
    """Copy photos into one subfolder for each object.

    The originals stay where they are. Unknown photos are put beside the subfolders. Move any
    photo to where it belongs, and DIR can be given to 'hmax teach'.
    """
    from shutil import copy2

    from hmax.base.output import new_folder
    from hmax.images.find import find_images
    from hmax.images.label_folders import LabelFolders

    counts: Counter[str | None] = Counter()
    with hmax.Memory(memory, create=False, n_jobs=jobs, device=device) as opened:
        found = find_images(paths, labelled=False, missing_ok=True)
        show.skipped(found)
        photos = [source.path for source in found.sources]
        results = zip(photos, opened.stream(photos, top=1, threshold=threshold), strict=True)
        with new_folder(output) as draft, show.progress("Sorting") as progress:
            folders = LabelFolders(draft)
            for done, (photo, result) in enumerate(results, 1):
                if isinstance(result, ImageError):
                    show.error(result)
                else:
                    copy2(photo, folders.place(result.label, photo.stem, photo.suffix))
                    counts[result.label] += 1
                progress(done, len(photos))
    copied, unknown = counts.total(), counts.pop(None, 0)
    show.message(
        f"Copied {counted(copied, 'photo')} to {output}: {copied - unknown:,} into "
        f"{counted(len(counts), 'subfolder')}, and {unknown:,} unknown beside them."
    )
    if copied < len(photos):
        raise typer.Exit(1)
