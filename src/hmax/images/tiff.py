"""The pictures in a TIFF file, as tifffile reads them.

A picture is a page, or one channel of a page whose channels are not colours. Previews and the
smaller levels of a pyramid are not pictures.
"""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from hmax.base.errors import ImageError
from hmax.base.limits import MAX_PIXELS
from hmax.images.formats import RAW_REFUSAL
from hmax.images.pixels import check_size, from_array, from_measurements

_ORIENTATION, _ICC_PROFILE, _DNG_VERSION = 274, 34675, 50706
_GREY = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE
_SENSOR = PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW
_ALPHAS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA


class Page(NamedTuple):
    """A page that holds pictures, and its `number` among all of the file's."""

    number: int
    header: tifffile.TiffPage

    @property
    def n_pictures(self) -> int:
        """More than one if it is a volume, or has channels that are not colours."""
        return self.header.imagedepth * len(self._channels)

    @property
    def is_for_pillow(self) -> bool:
        """Whether it is one picture that Pillow reads better: with a palette, inks, luma and
        chroma, or one bit a pixel as in a fax."""
        plain = self.header.photometric in (*_GREY, PHOTOMETRIC.RGB)
        return self.n_pictures == 1 and (self.header.bitspersample == 1 or not plain)

    @property
    def orientation(self) -> int:
        """As in EXIF."""
        return int(self.header.tags.valueof(_ORIENTATION, 1))

    @property
    def profile(self) -> bytes | None:
        """The colour profile, if it has one."""
        return self.header.tags.valueof(_ICC_PROFILE)

    def pictures(self) -> Iterator[np.ndarray]:
        """Each as uint8 or as float32 from 0 to 1, with any alpha as its last channel."""
        header = self.header
        check_size(header.imagewidth, header.imagelength)
        if header.size > 4 * MAX_PIXELS:
            raise ImageError(f"A page of {header.size:,} samples is too large; split it.")
        ends = map(sum, zip(header.dataoffsets, header.databytecounts, strict=False))
        if max(ends, default=0) > header.parent.filehandle.size:  # tifffile may pad what is missing
            raise ImageError("The file is truncated; copy it again.")
        samples = np.moveaxis(header.asarray(squeeze=False, maxworkers=1), 0, -1)
        for plane in samples.reshape(*samples.shape[:3], -1):
            for channels in self._channels:
                pixels = self._levels(plane[..., channels])
                if header.photometric == PHOTOMETRIC.MINISWHITE:
                    pixels = (255 if pixels.dtype == np.uint8 else 1) - pixels
                yield pixels if self._alpha is None else self._with_alpha(pixels, plane)

    @property
    def _alpha(self) -> int | None:
        """The place of the sample that is alpha."""
        extras = self.header.extrasamples
        first = self.header.samplesperpixel - len(extras)
        return next((first + i for i, kind in enumerate(extras) if kind in _ALPHAS), None)

    @property
    def _channels(self) -> list[list[int]]:
        """The samples of each picture."""
        if self.header.photometric not in _GREY:
            return [[0, 1, 2]]
        return [[one] for one in range(self.header.samplesperpixel) if one != self._alpha]

    def _levels(self, samples: np.ndarray) -> np.ndarray:
        """Unsigned samples of up to 16 bits have their highest value as white."""
        bits = int(np.max(self.header.bitspersample))
        if samples.dtype.kind not in "ub" or bits > 16:
            return from_measurements(samples)
        return from_array(samples if bits in (8, 16) else samples / np.float32(2**bits - 1))

    def _with_alpha(self, pixels: np.ndarray, plane: np.ndarray) -> np.ndarray:
        pixels, alpha = (
            one / np.float32(255) if one.dtype == np.uint8 else one
            for one in (pixels, self._levels(plane[..., self._alpha, None]))
        )
        if EXTRASAMPLE.ASSOCALPHA in self.header.extrasamples:
            pixels = np.minimum(pixels / np.maximum(alpha, 1e-6), 1)
        return from_array(np.dstack([pixels, alpha]))


def pages(file: IO[bytes]) -> Iterator[Page]:
    """The pages that hold pictures, each read when it is asked for. A camera RAW is refused."""
    with tifffile.TiffFile(file, name="TIFF", offset=0) as tiff:
        found = False
        for number, page in enumerate(tiff.pages):
            header = page.aspage()
            within = (one.aspage() for one in header.pages or ())
            if _DNG_VERSION in header.tags or any(
                one.photometric in _SENSOR for one in (header, *within)
            ):
                raise ImageError(RAW_REFUSAL)
            if not (header.is_reduced or header.is_mask):
                found = True
                yield Page(number, header)
        if not found:
            yield Page(0, tiff.pages.first)


def is_stack(file: IO[bytes]) -> bool:
    """Whether the file holds more than one picture."""
    return any(place or page.n_pictures > 1 for place, page in enumerate(pages(file)))
