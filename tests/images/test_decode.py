import io
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from hmax.base.errors import ImageError
from hmax.images.decode import decode


def picture(height=48, width=64):
    """Smooth, and unlike itself under every turn and mirror."""
    y, x = np.mgrid[:height, :width]
    channels = [255 * x / width, 255 * y / height, 255 * x * y / (width * height)]
    return np.stack(channels, axis=-1).astype(np.uint8)


def encoded(image, format, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(
        file, format, **options
    )
    return file.getvalue()


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize(
    ("format", "options", "tolerance"),
    [
        ("PNG", {}, 0),
        ("BMP", {}, 0),
        ("PPM", {}, 0),
        ("TIFF", {}, 0),
        ("TIFF", {"compression": "tiff_lzw"}, 0),
        ("JPEG2000", {}, 0),
        ("WEBP", {"lossless": True}, 0),
        ("WEBP", {}, 3),
        ("JPEG", {"quality": 95}, 3),
        ("JPEG", {"quality": 95, "progressive": True}, 3),
        ("GIF", {}, 6),
    ],
)
def test_formats(format, options, tolerance):
    assert difference(decode(encoded(picture(), format, **options)), picture()) <= tolerance


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA", "CMYK"])
@pytest.mark.parametrize("compression", ["raw", "tiff_deflate"])
def test_kinds_of_tiff(mode, compression):
    image = Image.fromarray(picture()).convert(mode)
    assert np.array_equal(decode(encoded(image, "TIFF", compression=compression)), decode(image))


def test_cmyk_jpeg():
    data = encoded(Image.fromarray(picture()).convert("CMYK"), "JPEG", quality=95)
    assert difference(decode(data), picture()) < 3


def test_heic_is_turned_once():
    heif = pytest.importorskip("pillow_heif")
    exif = Image.Exif()
    exif[0x0112] = 6
    file = io.BytesIO()
    heif.from_pillow(Image.fromarray(picture())).save(file, quality=95, exif=exif.tobytes())
    assert difference(decode(file.getvalue()), np.rot90(picture(), -1)) < 4


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(format, orientation):
    stored = Image.fromarray(picture())
    stored.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored))
    data = encoded(stored, format, exif=stored.getexif())
    assert difference(decode(data), upright) < 3
    assert difference(decode(Image.open(io.BytesIO(data))), upright) < 3


def test_damaged_exif_is_ignored():
    data = encoded(picture(), "PNG", exif=b"Exif\0\0nonsense")
    assert np.array_equal(decode(data), picture())


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from([None, 7, 20]), st.booleans())
def test_every_form_of_a_picture_decodes_alike(height, width, edge, grey):
    pixels = picture(height, width)[..., 0] if grey else picture(height, width)
    expected = decode(encoded(pixels, "PNG"), edge)
    assert min(expected.shape[:2]) >= min(height, width, edge or 90)
    forms = [
        pixels,
        np.asfortranarray(pixels),
        Image.fromarray(pixels),
        pixels / 255,
        pixels.astype(np.float32) / 255,
        pixels.astype(np.uint16) * 257,
        np.dstack([pixels, np.full((height, width), 255, np.uint8)]),
    ]
    for form in forms:
        decoded = decode(form, edge)
        assert decoded.dtype == np.uint8
        assert decoded.flags.c_contiguous and decoded.flags.writeable
        assert np.array_equal(decoded, expected)


def test_a_large_jpeg_is_reduced_like_its_array():
    data = encoded(picture(900, 1300), "JPEG", quality=95)
    reduced = decode(data, 50)
    assert reduced.shape == (57, 82, 3)
    assert difference(reduced, decode(decode(data), 50)) < 1


def test_a_pillow_image_is_left_as_it_was_and_may_be_shared():
    image = Image.open(io.BytesIO(encoded(picture(600, 800), "JPEG")))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: decode(image, 50), range(8)))
    assert image.size == (800, 600)
    assert all(np.array_equal(result, results[0]) for result in results)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_keep_their_range(format):
    values = np.linspace(0, 60000, 40 * 30).astype(np.uint16).reshape(30, 40)
    decoded = decode(encoded(values, format))
    assert decoded.dtype == np.float32
    np.testing.assert_allclose(decoded, values / 65535, atol=1e-6)
    assert decode(encoded(values, format), 15).mean() == pytest.approx(decoded.mean(), abs=1e-6)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(0.2, 0.7, (0.2, 0.7)), (0, 900.5, (0, 1)), (500.5, 1001, (0.5, 1)), (-1, 1, (0, 1))],
)
def test_float_files_are_never_clipped(low, high, expected):
    values = np.linspace(low, high, 600, dtype=np.float32).reshape(20, 30)
    decoded = decode(encoded(values, "TIFF"))
    np.testing.assert_allclose(decoded.ravel(), np.linspace(*expected, 600), atol=1e-5)


@pytest.mark.parametrize("mode", ["I", "F"])
def test_eight_bit_levels_in_a_deep_pillow_image(mode):
    grey = picture()[..., 0]
    assert np.array_equal(decode(Image.fromarray(grey).convert(mode)), grey)


def test_a_black_drawing_on_transparency_stays_visible():
    drawing = np.zeros((8, 8, 4), np.uint8)
    drawing[2:5, 2:5, 3] = 255
    expected = 255 - drawing[..., 3]
    palette = Image.fromarray(drawing[..., 3] // 255).convert("P")
    palette.putpalette([0] * 6)
    for form in (drawing, drawing[..., 2:], encoded(palette, "GIF", transparency=0)):
        assert np.array_equal(np.atleast_3d(decode(form))[..., 0], expected)
    np.testing.assert_allclose(decode(drawing / 255 * 0.123)[3, 3], 0.877, atol=1e-6)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((9, 9), 200.0), "from 200 to 200.*0 to 1"),
        (np.full((9, 9), -0.5), "from -0.5"),
        (np.full((9, 9), np.nan), "NaN"),
        (np.ones((9, 9), np.int64), "int64"),
        (np.ones((3, 9, 9), np.uint8), "channels first"),
        (np.ones((9, 9, 9), np.uint8), r"\(9, 9, 9\) is not one image"),
        (np.ones(9, np.uint8), "not one image"),
        (np.ones((0, 9), np.uint8), "empty"),
        (np.ones((1, 1001), np.uint8), "1000 times"),
        (b"", "empty"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not an image"),
        (encoded(picture(), "JPEG")[:-200], "truncated"),
        (None, "NoneType"),
    ],
)
def test_bad_images_name_their_cause(image, cause):
    with pytest.raises(ImageError, match=cause):
        decode(image)


def test_an_error_names_the_file(tmp_path):
    with pytest.raises(ImageError, match=r"gone\.jpg: No such file"):
        decode(tmp_path / "gone.jpg")


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.sampled_from(["JPEG", "PNG", "GIF", "BMP", "WEBP"]), st.integers(0, 10**6), st.binary())
def test_damaged_files_decode_or_raise_an_image_error(format, place, junk):
    data = encoded(picture(), format)
    place %= len(data)
    try:
        assert decode(data[:place] + junk + data[place + len(junk) :], 8).ndim in (2, 3)
    except ImageError as error:
        assert str(error).endswith(".")


def test_too_many_pixels_are_refused_from_the_header():
    data = encoded(picture(), "PNG")
    header = b"IHDR" + struct.pack(">II", 60000, 60000) + data[24:29]
    with pytest.raises(ImageError, match="60000×60000 pixels is over the limit"):
        decode(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_pillows_own_limit_neither_applies_nor_changes(monkeypatch, format):
    data = encoded(picture(), format)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert decode(data).shape == (48, 64, 3)
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limit", [100, 2000, None])
def test_a_jpeg_past_pillows_limit_is_read_without_a_warning(monkeypatch, limit):
    exif = Image.Exif()
    exif[270] = "a long description " * 500
    data = encoded(picture(), "JPEG", exif=exif, progressive=True)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", limit)
    assert decode(data).shape == (48, 64, 3)
    assert limit == Image.MAX_IMAGE_PIXELS


def test_pngsuite(shared):
    folder = shared / "data/formats/pngsuite"
    for path in folder.glob("*.png"):
        assert decode(path).shape[:2] == Image.open(path).size[::-1]
    assert 0.3 < decode(folder / "basn0g16.png").mean() < 0.7
    for path in folder.glob("tb*.png"):  # each has transparent corners
        decoded = decode(path)
        assert np.all(decoded[0, 0] == (255 if decoded.dtype == np.uint8 else 1)), path.name


def test_photos_under_exif_orientations(shared):
    first, *others = (decode(path, 50) for path in sorted(shared.glob("data/formats/exif/*.jpg")))
    assert len(others) == 4
    assert all(difference(first, other) < 12 for other in others)
