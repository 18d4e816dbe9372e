"""Dictionaries as files: NumPy archives for any network, and MATLAB patch files."""

import hashlib
import math
import os
import zipfile
from pathlib import Path

import numpy as np

from hmax.base.errors import HmaxError
from hmax.base.limits import MAX_ARRAY_BYTES
from hmax.base.output import replacing
from hmax.cortex.network import Dictionary


def read_dictionary(path: str | os.PathLike[str]) -> Dictionary:
    """Read a `.npz` of named arrays, or a `.mat` patch file in either layout."""
    path = Path(path)
    matlab = is_matlab(path)
    if not path.is_file():
        raise HmaxError(f"There is no dictionary file '{path}'; check its spelling.")
    try:
        if matlab:
            from hmax.cortex.networks.serre.patch_file import read_patches

            return read_patches(path)
        return _read_archive(path)
    except HmaxError as error:
        raise HmaxError(f"{path}: {error}") from error
    except Exception as error:  # on damaged data, the readers raise errors of many kinds
        raise HmaxError(
            f"{path}: The file is damaged or not a {path.suffix} file ({str(error).strip('. ')}); "
            "copy or make it again."
        ) from error


def write_dictionary(path: str | os.PathLike[str], dictionary: Dictionary) -> None:
    """Write a `.npz`, or for a patch set a `.mat` that holds both layouts."""
    matlab = is_matlab(Path(path))
    with replacing(path) as draft, draft.open("wb") as file:
        if matlab:
            from hmax.cortex.networks.serre.patch_file import write_patches

            write_patches(file, dictionary)
        else:
            np.savez(file, allow_pickle=False, **dictionary)


def is_matlab(path: Path) -> bool:
    """Whether a dictionary file is named `.mat`. Any name but that or `.npz` is refused."""
    if path.suffix.lower() not in (".npz", ".mat"):
        raise HmaxError(f"A dictionary file ends in .npz or .mat, which '{path}' does not.")
    return path.suffix.lower() == ".mat"


def checksum(dictionary: Dictionary) -> str:
    """The SHA-256 of the arrays' names, types, shapes and values, whatever file they came from."""
    digest = hashlib.sha256()
    for name, array in sorted(dictionary.items()):
        values = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        digest.update(f"{name} {values.dtype.str} {array.shape}\n".encode())
        digest.update(values.data)
    return digest.hexdigest()


def _read_archive(path: Path) -> Dictionary:
    """Read every header before any array, since a small file can declare huge ones."""
    with zipfile.ZipFile(path) as archive:
        declared = sum(_declared_bytes(archive, name) for name in archive.namelist())
    if declared > MAX_ARRAY_BYTES:
        raise HmaxError(
            f"The dictionary declares {declared:,} bytes, past the limit of {MAX_ARRAY_BYTES:,}; "
            "use fewer prototypes."
        )
    with np.load(path, allow_pickle=False) as arrays:
        return {
            name: array.astype(array.dtype.newbyteorder("="), order="C", copy=False)
            for name, array in arrays.items()
        }


def _declared_bytes(archive: zipfile.ZipFile, name: str) -> int:
    with archive.open(name) as member:
        version = np.lib.format.read_magic(member)
        if version != (1, 0):  # later versions are for headers that no numeric array needs
            raise ValueError(f"{name!r} is in version {version} of the array format")
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
    if dtype.kind not in "biuf":
        raise HmaxError(f"The array {name!r} holds {dtype}; a dictionary holds only numbers.")
    return abs(math.prod(shape)) * dtype.itemsize
