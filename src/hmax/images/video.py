"""Read the frames of a video, and pick out the different views that a clip gives of an object."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from hmax.base.errors import HmaxError, ImageError, require
from hmax.images.decode import Decoding, decode_pages, is_tiff_stack, reduction
from hmax.images.pixels import check_size, exposed, in_colour

# Only containers that hold their own pictures: a playlist would open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,mpegvideo,asf,flv,ogg"}
_THUMBNAIL = (24, 24)
#: The least distance between two views, in units of a view's contrast.
_DISTINCT = 0.15
#: The contrast, in grey levels, below which a frame shows nothing, as in a fade.
_BLANK = 1.5


class Frame(NamedTuple):
    """A frame's number from 0, its time in seconds, and its upright pixels.

    The pages and channels of a TIFF file are frames too, and have no time.
    """

    index: int  # type: ignore[assignment]
    time: float | None
    image: np.ndarray


def frame_name(path: str | os.PathLike[str], frame: Frame) -> str:
    """The frame as a media fragment, such as "clip.mp4#t=1.200" or "stack.tif#page=1"."""
    return f"{path}#page={frame.index + 1}" if frame.time is None else f"{path}#t={frame.time:.3f}"


def frames(
    path: str | os.PathLike[str], *, step: int = 1, short_edge: int | None = None, srgb: bool = True
) -> Iterator[Frame]:
    """Yield every `step`th frame, halved as often as leaves a short edge of `short_edge`.

    A damaged or truncated video raises `ImageError` after the frames that could be read.
    """
    if step < 1:
        raise HmaxError(f"The step between frames must be at least 1, not {step}.")
    if is_tiff_stack(Path(path)):
        pages = decode_pages(path, Decoding(short_edge, srgb), step)
        return (Frame(number * step, None, pixels) for number, pixels in enumerate(pages))
    return _of_video(path, step, short_edge)


def _of_video(path: str | os.PathLike[str], step: int, short_edge: int | None) -> Iterator[Frame]:
    try:
        av = require("av", "video", "Reading a video")
    except HmaxError as error:  # a clip among a phone's photos must not stop the others
        raise ImageError(f"{path}: {error}") from error
    scaler, index, time = av.video.reformatter.VideoReformatter(), -1, 0.0
    # Before PyAV 19, a title that is not UTF-8 is an error unless this is asked for.
    lenient = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        if Path(path).stat().st_size == 0:
            raise EOFError
        with (
            Path(path).open("rb") as file,  # FFmpeg would take some names for addresses
            av.open(file, container_options=_OPTIONS, **lenient) as container,
        ):
            stream = container.streams.best("video")
            if stream is None:
                raise ImageError("The file holds no pictures; give a video.")
            for index, (time, frame) in enumerate(_decoded(container, stream)):
                if index == 0:  # only once, as a frame whose side data were read is slow to go
                    matrix = _display_matrix(frame)
                if index % step == 0:
                    pixels = _pixels(frame, stream, scaler, short_edge)
                    yield Frame(index, time, _upright(pixels, *matrix))
        if index < 0:
            raise EOFError
    except (av.FFmpegError, EOFError) as error:
        place = f"after {time:.2f} s" if index >= 0 else "from its start"
        raise ImageError(
            f"{path}: The video is truncated or cannot be read {place}; copy or encode it again."
        ) from error
    except OSError as error:
        raise ImageError(f"{path}: {error.strerror}.") from error
    except ImageError as error:
        raise ImageError(f"{path}: {error}") from error


def _decoded(container: Any, stream: Any) -> Iterator[tuple[float, Any]]:
    """Each frame after its time. `EOFError` if the file ends before it said that it would."""
    if (codec := stream.codec_context) is None:
        raise EOFError
    if codec.width and codec.height:
        check_size(codec.width, codec.height)
    codec.thread_type = "AUTO"
    period = 1 / float(stream.guessed_rate or 25)
    origin, time, earliest, reached, cut = None, -period, 0.0, 0.0, False
    for packet in container.demux():  # of every stream, since the sound may outlast the pictures
        if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
            earliest = min(earliest, float(stamp * packet.time_base))  # a codec's delay counts too
            reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index != stream.index:
            continue
        cut = packet.is_corrupt
        for frame in stream.decode(None if cut else packet):
            origin = frame.pts if origin is None else origin
            stamped = -1.0 if frame.pts is None else float((frame.pts - origin) * stream.time_base)
            time = stamped if stamped > max(time, -1e-9) else time + period
            yield time, frame
        if cut:
            raise EOFError
    if reached - earliest < (container.duration or 0) / 1e6 - max(0.1, 2.5 * period):
        raise EOFError


def _pixels(frame: Any, stream: Any, scaler: Any, short_edge: int | None) -> np.ndarray:
    width, height = round(frame.width * (stream.sample_aspect_ratio or 1)), frame.height
    check_size(width, height)
    factor = reduction((width, height), short_edge)
    reduced = scaler.reformat(
        frame, width // factor, height // factor, "rgb24", interpolation="AREA"
    )
    return reduced.to_ndarray()


def _display_matrix(frame: Any) -> list[int]:
    """The a, b, c and d that take (x, y) to (ax + cy, bx + dy), which may turn and mirror."""
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return [1, 0, 0, 1]
    return np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].tolist()


def _upright(pixels: np.ndarray, a: int, b: int, c: int, d: int) -> np.ndarray:
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.array(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1], order="C")


def distinct_views(
    path: str | os.PathLike[str],
    *,
    short_edge: int | None = None,
    srgb: bool = True,
    limit: int = 24,
) -> list[Frame]:
    """At most `limit` frames that differ from each other, in order of time.

    A frame is kept if its thumbnail is far from those of all kept so far. When that makes one
    too many, the more blurred of the nearest two goes, and their distance becomes the bar.
    """
    kept: list[Frame] = []
    thumbnails: list[np.ndarray] = []
    bar = _DISTINCT
    for frame in frames(path, short_edge=short_edge, srgb=srgb):
        small = Image.fromarray(in_colour(exposed(frame.image))).resize(
            _THUMBNAIL, Image.Resampling.BOX
        )
        thumbnail = np.asarray(small, np.float32)
        if thumbnail.std(axis=(0, 1)).max() < _BLANK:
            continue
        thumbnail = (thumbnail.ravel() - thumbnail.mean()) / thumbnail.std() / thumbnail.size**0.5
        if all(np.linalg.norm(thumbnail - other) > bar for other in thumbnails):
            kept.append(frame)
            thumbnails.append(thumbnail)
        if len(kept) > limit:
            stack = np.stack(thumbnails)
            squares = 2 - 2 * stack @ stack.T + 8 * np.eye(len(stack))
            pair = divmod(int(squares.argmin()), len(stack))
            bar = float(np.sqrt(squares[pair]))
            blurred = min(pair, key=lambda index: _sharpness(kept[index].image))
            del kept[blurred], thumbnails[blurred]
    if not kept:
        raise ImageError(f"{path}: Every frame is blank; film the object in better light.")
    return kept


def _sharpness(image: np.ndarray) -> float:
    green = in_colour(exposed(image))[..., 1].astype(np.float32)
    return sum(float(np.square(np.diff(green, axis=axis)).sum()) for axis in (0, 1))
