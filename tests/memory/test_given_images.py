"""Images that the caller goes on to change, and open files."""

import io

import numpy as np
import pytest
from PIL import Image, ImageSequence

from hmax import HMAX, ImageError, Memory
from hmax.cortex.extract import extract, extract_layer
from hmax.cortex.model import Model
from hmax.cortex.presets import get_preset


def pages(images):
    first, *others = map(Image.fromarray, images)
    first.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    return ImageSequence.Iterator(Image.open(file))


def one_array(images):
    buffer = np.empty_like(images[0])
    for image in images:
        buffer[:] = image
        yield buffer


def one_file(images):
    file = io.BytesIO()
    for image in images:
        file.seek(0)
        Image.fromarray(image).save(file, "BMP")
        yield file


@pytest.mark.parametrize("reusing", [pages, one_array, one_file])
def test_frames_that_reuse_one_buffer_stay_apart(path, lessons, reusing):
    images, labels = lessons(range(6), [0])
    with Memory(path, n_jobs=3) as memory:
        assert memory.teach(reusing(images), labels).added == 6
        assert [one.matches[0].label for one in memory.recognize(reusing(images))] == labels
    expected, network = HMAX().transform(images), get_preset("plus").network
    model = Model(network, network.default_dictionary(0))
    np.testing.assert_array_equal(HMAX(n_jobs=3).transform(reusing(images)), expected)
    np.testing.assert_array_equal([*extract(model, reusing(images), n_jobs=3)], expected)
    maps = [one[0].values.sum() for one in extract_layer(model, "c1", reusing(images), n_jobs=3)]
    assert len(set(maps)) == 6


class Stream(io.RawIOBase):
    """What can be read once, as a download."""

    def __init__(self, data):
        self.readinto = io.BytesIO(data).readinto


def test_an_open_file_is_one_image(memory, view, tmp_path):
    Image.fromarray(view(1, 5)).save(path := tmp_path / "new.png")
    expected, data = memory.recognize(path, locate=True), path.read_bytes()
    with path.open("rb") as file, path.open() as text:
        for image in file, file, io.BytesIO(data), Stream(data):
            assert memory.recognize(image, locate=True) == expected
        assert memory.explain(Stream(data)).result.label == expected.label
        assert memory.teach(file, "new").added == 1
        with pytest.raises(ImageError, match="'rb'"):
            memory.recognize(text)
    assert memory.examples("new")[0].name == str(path)


def test_a_tensor_that_needs_gradients_is_an_image(memory, view):
    torch = pytest.importorskip("torch")
    tensor = torch.tensor(view(1, 5) / 255, requires_grad=True)
    assert memory.recognize(tensor) == memory.recognize(view(1, 5))
    np.testing.assert_array_equal(HMAX().transform(tensor[None]), HMAX().transform([view(1, 5)]))
