import sys
from fractions import Fraction

import numpy as np
import pytest

from hmax import HmaxError, ImageError
from hmax.images.synthetic import object_view
from hmax.images.video import distinct_views, frame_name, frames

av = pytest.importorskip("av")
VIEWS = [object_view(0, view) for view in range(20)]


def film(
    path, images, *, codec="mpeg4", options=None, sound=0, turn=0, mirrors=(), aspect=1, title=""
):
    with av.open(path, "w", options=options) as container:
        stream = container.add_stream(codec, rate=25, options={"b": "1M"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        container.metadata["title"] = title
        if turn or mirrors:
            if not hasattr(stream, "set_display_rotation"):
                pytest.skip("this PyAV cannot write a display matrix")
            stream.set_display_rotation(turn, *mirrors)
        if sound:
            audio = container.add_stream("aac", rate=8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), "f4"), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode()])
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


def gap(first, second):
    return np.abs(first.astype(int) - second).mean()


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "h264"),
        ("a.mkv", "h264"),
        ("a.avi", "mpeg4"),
        ("a.mts", "h264"),
        ("a.mpg", "mpeg2video"),
    ],
)
def test_frames_come_with_their_numbers_and_times(tmp_path, name, codec):
    found = list(frames(film(tmp_path / name, VIEWS, codec=codec), step=6))
    assert [frame.index for frame in found] == [0, 6, 12, 18]
    assert [frame.time for frame in found] == pytest.approx([0, 0.24, 0.48, 0.72])
    assert all(gap(frame.image, VIEWS[frame.index]) < 4 for frame in found)
    assert frame_name(name, found[1]) == f"{name}#t=0.240"


def test_frames_are_reduced_but_not_below_the_short_edge(tmp_path):
    path = film(tmp_path / "a.mp4", [view[:64] for view in VIEWS[:2]])
    assert next(frames(path, short_edge=20)).image.shape == (32, 48, 3)


def test_frames_are_upright_with_square_pixels(tmp_path):
    turned = next(frames(film(tmp_path / "a.mp4", [VIEWS[0][:64]], turn=90))).image
    assert gap(turned, np.rot90(VIEWS[0][:64])) < 4
    assert next(frames(film(tmp_path / "b.mp4", VIEWS[:1], aspect=2))).image.shape == (96, 192, 3)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_sound_that_outlasts_the_pictures_is_no_truncation(tmp_path, name):
    assert len(list(frames(film(tmp_path / name, VIEWS[:5], sound=2)))) == 5


@pytest.mark.parametrize("share", [0.5, 0.7])
@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_video_gives_its_first_frames_and_then_an_error(tmp_path, name, share):
    options = {"movflags": "faststart"} if name == "a.mp4" else None
    whole = film(tmp_path / name, VIEWS, options=options).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    found = []
    with pytest.raises(ImageError, match=f"{name}: The video is truncated .* after 0"):
        found.extend(frames(tmp_path / name))
    assert 3 < len(found) < 20
    assert all(gap(frame.image, VIEWS[frame.index]) < 4 for frame in found)


def test_files_that_are_no_video(tmp_path):
    whole = film(tmp_path / "a.mp4", VIEWS).read_bytes()
    for contents in (b"", whole[:2000], b"ffconcat version 1.0\nfile a.mp4\n"):
        (tmp_path / "b.mp4").write_bytes(contents)
        with pytest.raises(ImageError, match="cannot be read from its start"):
            list(frames(tmp_path / "b.mp4"))
    with pytest.raises(ImageError, match="No such file"):
        list(frames(tmp_path / "absent.mp4"))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(HmaxError, match=r"\[video\]"):
        next(frames("a.mp4"))


def test_distinct_views_skip_repeats_and_blank_frames(tmp_path):
    shots = [0 * VIEWS[0]] * 3 + [VIEWS[0]] * 5 + [VIEWS[1]] * 5 + [VIEWS[0], VIEWS[2]]
    assert [view.index for view in distinct_views(film(tmp_path / "a.mp4", shots))] == [3, 8, 14]
    with pytest.raises(ImageError, match="blank"):
        distinct_views(film(tmp_path / "b.mp4", shots[:3]))


def test_a_limited_number_of_views_still_covers_the_clip(tmp_path):
    shots = [np.roll(VIEWS[0], shift, axis=1) for shift in range(0, 60, 2)]
    kept = [view.index for view in distinct_views(film(tmp_path / "a.mp4", shots), limit=5)]
    assert len(kept) == 5
    assert max(np.diff([0, *kept, 29])) <= 10


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrors", [(True, False), (False, True)])
def test_a_display_matrix_may_mirror(tmp_path, turn, mirrors):
    """PyAV documents the matrix as a turn against the clock, and then the mirrors."""
    stored = np.ascontiguousarray(VIEWS[0][:96])
    [frame] = frames(film(tmp_path / "clip.mp4", [stored], turn=turn, mirrors=mirrors))
    expected = np.rot90(stored, turn // 90)[:: 1 - 2 * mirrors[1], :: 1 - 2 * mirrors[0]]
    assert np.abs(frame.image - expected.astype(int)).mean() < 5


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = film(tmp_path / "clip.avi", VIEWS[:3], title="cafe noir")
    assert b"cafe noir" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"cafe noir", b"caf\xe9 noir"))
    assert len([*frames(path)]) == 3
