"""Write a memory's images and labels back to folders."""

import csv
from pathlib import Path, PureWindowsPath

from hmax.base.folders import LabelFolders, new_folder
from hmax.base.progress import Progress
from hmax.base.text import spreadsheet_text
from hmax.memory.copies import suffix
from hmax.memory.store import Store

LIST_NAME = "labels.csv"


def export(store: Store, folder: Path, progress: Progress | None) -> int:
    """Write one subfolder per label, and a list with the exact labels. Return the image count."""
    with (
        new_folder(folder) as draft,
        store.reading(),
        (draft / LIST_NAME).open("w", encoding="utf-8-sig", newline="") as file,
    ):
        folders, rows = LabelFolders(draft, [LIST_NAME]), csv.writer(file)
        rows.writerow(["path", "label"])
        examples = store.examples()
        for done, example in enumerate(examples, 1):
            data = store.image(example.id)
            stem = PureWindowsPath(example.name).stem  # either kind of slash
            path = folders.place(example.label, stem, suffix(data))
            path.write_bytes(data)
            listed = f"./{path.relative_to(draft).as_posix()}"
            rows.writerow([listed, spreadsheet_text(example.label)])
            if progress:
                progress(done, len(examples))
    return len(examples)
