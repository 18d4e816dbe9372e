"""TIFF of every kind, deep colour, transparency, colour profiles and camera RAW."""

import io

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

from hmax import HMAX, ImageError, Memory
from hmax.images.decode import Decoding, decode
from hmax.images.find import find_images
from hmax.images.synthetic import object_view
from hmax.images.video import frame_name, frames

RGB = object_view(0, 0, size=64)[:48] / 255
GREY = (RGB[..., 1] - RGB[..., 1].min()) / np.ptp(RGB[..., 1])
PACKINGS = [{}, {"byteorder": ">", "compression": "zlib"}, {"compression": "lzw", "tile": (16, 16)}]


def tiff(values, **options):
    tifffile.imwrite(file := io.BytesIO(), values, **options)
    return file.getvalue()


def levels(image, how=None):
    pixels = decode(image, how)
    return pixels / 255 if pixels.dtype == np.uint8 else pixels


def whole(values, low, high, dtype):
    return np.rint(low + values * (high - low)).astype(dtype)


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i1", "i2", "i4", "f2", "f4", "f8"])
def test_every_type_of_sample_gives_the_same_levels(dtype, packing):
    limits = np.iinfo(dtype) if dtype[0] != "f" else None
    values = whole(GREY, limits.min, limits.max, dtype) if limits else GREY.astype(dtype)
    np.testing.assert_allclose(levels(tiff(values, **packing)), GREY, atol=3e-3)
    inverted = tiff(values, photometric="miniswhite", **packing)
    np.testing.assert_allclose(levels(inverted), 1 - GREY, atol=3e-3)


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("values", [whole(RGB, 0, 255, "u1"), whole(RGB, 0, 65535, "u2"), RGB])
def test_colour_in_planes_or_interleaved(values, packing):
    planes = tiff(np.moveaxis(values, 2, 0), photometric="rgb", planarconfig="separate", **packing)
    for file in planes, tiff(values, photometric="rgb", **packing):
        np.testing.assert_allclose(levels(file), RGB, atol=1e-4)


@pytest.mark.parametrize("bits", [4, 10, 12, 14])
def test_the_highest_of_so_many_bits_is_white(bits):
    pytest.importorskip("imagecodecs", "2026.3", "earlier releases read such files but write none")
    file = tiff(whole(GREY, 0, 2**bits - 1, "u1" if bits < 8 else "u2"), bitspersample=bits)
    np.testing.assert_allclose(levels(file), GREY, atol=2.0**-bits + 1e-3)


def test_premultiplied_alpha_is_laid_on_white():
    alpha = np.full((*GREY.shape, 1), 0.5)
    file = tiff(np.dstack([RGB * alpha, alpha]), photometric="rgb", extrasamples=["assocalpha"])
    np.testing.assert_allclose(levels(file), RGB / 2 + 0.5, atol=1e-4)


@pytest.mark.parametrize("options", PACKINGS)
def test_a_truncated_tiff_is_refused(options):
    file = tiff(whole(RGB, 0, 65535, "u2"), **options)
    with pytest.raises(ImageError):
        decode(file[: len(file) // 2])


@pytest.mark.parametrize(
    ("axis", "options"),
    [(0, {}), (0, {"planarconfig": "separate"}), (2, {"planarconfig": "contig"})],
)
def test_pages_and_channels_are_frames(tmp_path, axis, options):
    planes = [whole(np.roll(GREY, 9 * i, 1), 0, 65535, "u2") for i in range(5)]
    path = tmp_path / "stack.tif"
    path.write_bytes(tiff(np.stack(planes, axis), photometric="minisblack", **options))
    assert find_images(tmp_path, videos=True).sources[0].is_video
    found = list(frames(path, step=2))
    assert [frame_name("s", one) for one in found] == ["s#page=1", "s#page=3", "s#page=5"]
    np.testing.assert_array_equal([one.image for one in found], [*map(decode, planes[::2])])
    with pytest.raises(ImageError, match="several pages"):
        decode(path)


def test_a_preview_is_not_a_page():
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(GREY[::4, ::4], subfiletype=1)
        writer.write(GREY)
    np.testing.assert_allclose(levels(file), GREY, atol=1e-4)


def test_a_camera_raw_file_is_refused_by_name(tmp_path):
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        writer.write(whole(RGB, 0, 255, "u1"), subfiletype=1, subifds=1)
        writer.write(whole(GREY, 0, 4095, "u2"), photometric="cfa")
    (tmp_path / "a.NEF").write_bytes(tiff(GREY))
    for image in file, tmp_path / "a.NEF", b"II*\0\x10\0\0\0CR\2\0", b"FUJIFILMCCD-RAW ":
        with pytest.raises(ImageError, match="camera RAW"):
            decode(image)


DEEP = {
    "png": imagecodecs.png_encode,
    "tiff": tiff,
    "ppm": lambda a: b"P6 %d %d 65535\n" % a.shape[1::-1] + a.astype(">u2").tobytes(),
    "jp2": lambda a: imagecodecs.jpeg2k_encode(a, reversible=True),
}


@pytest.mark.parametrize("kind", DEEP)
def test_deep_colour_keeps_its_small_values(kind):
    values = whole(RGB, 0, 200, "u2")
    np.testing.assert_allclose(levels(bytes(DEEP[kind](values))) * 65535, values, atol=0.01)


@pytest.mark.parametrize("white", [255, 4095])
def test_dark_deep_images_are_taught_kept_and_recognised(tmp_path, white):
    def dark(index, view):
        return tiff(whole(object_view(index, view, variation=0.3) / 255, 0, white, "u2"))

    with Memory(tmp_path / "m.hmax") as memory:
        memory.teach([dark(i, view) for i in range(4) for view in range(3)], np.repeat(range(4), 3))
        np.testing.assert_array_equal(decode(memory.image(1)), decode(dark(0, 0)))
        assert [memory.recognize(dark(i, 7)).label for i in range(4)] == [*"0123"]


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_white_drawing_on_transparency_stays_visible(dtype):
    drawing = np.full((40, 40, 4), np.iinfo(dtype).max, dtype)
    drawing[..., 3] *= (lines := np.indices((40, 40)).sum(axis=0) % 9 < 2)
    for image in drawing, bytes(imagecodecs.png_encode(drawing)):
        np.testing.assert_array_equal(decode(image)[..., 0], 255 * lines)


@pytest.fixture(scope="module")
def wide():
    """The picture in a wider gamut than sRGB, and the profile that says so."""
    profile, srgb = imagecodecs.cms_profile("adobergb"), ImageCms.createProfile("sRGB")
    picture = Image.fromarray(whole(RGB, 0, 255, "u1"))
    return ImageCms.profileToProfile(picture, srgb, io.BytesIO(profile)), profile


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_a_colour_profile_is_applied_unless_the_stored_values_are_wanted(wide, format):
    wide[0].save(file := io.BytesIO(), format, icc_profile=wide[1], lossless=True)
    assert np.abs(np.asarray(wide[0]) / 255 - RGB).max() > 0.05
    for image in file, Image.open(file):
        assert np.abs(levels(image) - RGB).mean() < 0.003
        np.testing.assert_array_equal(decode(image, Decoding(srgb=False)), wide[0])


def test_the_published_models_take_the_stored_values(wide, tmp_path):
    wide[0].save(path := tmp_path / "wide.png", icc_profile=wide[1])
    stored, small = np.asarray(wide[0]), {"short_edge": 64, "levels": 4, "sizes": [2, 4]}
    fhlib = HMAX("fhlib", n_prototypes=32, parameters=small, standardize=False).fit([stored])
    assert np.array_equal(*fhlib.transform([path, stored]))
    assert not np.array_equal(*HMAX().transform([path, stored]))
    with Memory(tmp_path / "m.hmax", preset="fhlib", n_prototypes=32, **small) as memory:
        assert memory.teach([path, stored], "a")[:2] == (1, 1)


def test_a_damaged_profile_does_not_spoil_the_picture(wide):
    wide[0].save(file := io.BytesIO(), "PNG", icc_profile=wide[1][:100])
    np.testing.assert_array_equal(decode(file), wide[0])
