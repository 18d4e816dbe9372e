"""Write a memory's images and labels back to folders."""

import csv
from pathlib import Path, PureWindowsPath

from hmax.base.output import new_folder
from hmax.base.progress import Progress
from hmax.images.boxes import SIDES
from hmax.images.label_folders import LabelFolders
from hmax.images.lists import BACKGROUND, label_cell
from hmax.memory.storage.images import impersonal, suffix
from hmax.memory.storage.store import Store

LIST_NAME = "labels.csv"


def export(store: Store, folder: Path, progress: Progress | None) -> int:
    """Write one subfolder per label, and a list with the exact labels. Return the image count.

    Backgrounds lie beside the subfolders. The list has columns for them and for boxes, if needed.
    """
    with (
        new_folder(folder) as draft,
        store.reading(),
        (draft / LIST_NAME).open("w", encoding="utf-8-sig", newline="") as file,
    ):
        folders, examples = LabelFolders(draft, [LIST_NAME]), store.examples()
        columns = ["path", "label", *SIDES * any(example.box for example in examples)]
        rows = csv.DictWriter(file, columns + [BACKGROUND] * bool(store.backgrounds()))
        rows.writeheader()
        for done, example in enumerate(examples, 1):
            data = impersonal(store.image(example.id))
            stem = PureWindowsPath(example.name).stem  # either kind of slash
            path = folders.place(example.label or None, stem, suffix(data))
            path.write_bytes(data)
            row = {"path": f"./{path.relative_to(draft).as_posix()}"}
            row |= {"label": label_cell(example.label)} if example.label else {BACKGROUND: "yes"}
            rows.writerow(row | dict(zip(SIDES, example.box or (), strict=False)))
            if progress:
                progress(done, len(examples))
    return len(examples)
