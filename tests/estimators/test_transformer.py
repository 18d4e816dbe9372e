import doctest
import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from hmax import HMAX, HmaxError, ImageError
from hmax.cortex.dictionary_file import write_dictionary
from hmax.estimators import transformer
from hmax.images.synthetic import object_view

SMALL = {"short_edge": 64, "levels": 4, "sizes": [2, 4]}
IMAGES = [object_view(index, view, variation=0.3) for index in range(3) for view in range(6)]
LABELS = np.repeat(["mug", "key", "pen"], 6)


def small(preset="fhlib", **keywords):
    return HMAX(preset, **{"n_prototypes": 64, "parameters": SMALL, "random_state": 0} | keywords)


@pytest.mark.parametrize(
    "model", [small(), small("jalali"), HMAX("plus"), HMAX("serre", n_prototypes=16)], ids=str
)
def test_every_preset_clones_pickles_and_fits(model):
    images, labels = IMAGES[::3], LABELS[::3]
    features = clone(model).fit_transform(images, labels)
    fitted = pickle.loads(pickle.dumps(clone(model).fit(images, labels)))
    assert features.dtype == np.float32
    assert features.shape == (6, len(fitted.get_feature_names_out()))
    np.testing.assert_allclose(fitted.transform(images[:2]), features[:2], atol=1e-4)
    assert fitted.layer("c1", images[0])[0].orientations is not None


@pytest.mark.parametrize("preset", ["fhlib", "jalali"])
def test_it_classifies_in_a_pipeline(preset):
    pipeline = make_pipeline(small(preset), SVC(kernel="linear"))
    assert cross_val_score(pipeline, IMAGES, LABELS, cv=2).mean() > 0.9


def test_sampled_presets_standardise_over_the_images_of_fit():
    features = small().fit_transform(IMAGES * 4)
    np.testing.assert_allclose(features.mean(axis=0), 0, atol=1e-3)
    assert np.median(features.std(axis=0)) == pytest.approx(1, abs=0.05)
    assert not np.allclose(small(random_state=1).fit_transform(IMAGES * 4), features)


def test_labels_choose_the_pairs_of_jalali():
    without, labelled = (small("jalali").fit(IMAGES, y) for y in (None, LABELS))
    assert without.transform(IMAGES[:1]).shape == (1, 64 + 64 + 190)
    assert labelled.transform(IMAGES[:1]).shape[1] > 64 + 64 + 190


def test_a_default_or_given_dictionary_needs_no_images(tmp_path):
    np.testing.assert_array_equal(HMAX().transform(IMAGES[:1]), HMAX().fit().transform(IMAGES[:1]))
    fitted = small(standardize=False).fit(IMAGES)
    write_dictionary(tmp_path / "d.npz", fitted.dictionary_)
    given = small(dictionary=tmp_path / "d.npz", standardize=False)
    np.testing.assert_array_equal(given.transform(IMAGES[:2]), fitted.transform(IMAGES[:2]))


def test_an_image_may_come_in_any_form(tmp_path):
    model, picture = small().fit(IMAGES), Image.fromarray(IMAGES[0])
    picture.save(path := tmp_path / "a.png")
    expected = model.transform([IMAGES[0]])
    for images in [path], [picture], IMAGES[0][None] / 255, np.array([[str(path)]]):
        np.testing.assert_allclose(model.transform(images), expected, atol=1e-3)


def test_bad_input_is_named():
    with pytest.raises(NotFittedError):
        small().transform(IMAGES)
    with pytest.raises(HmaxError, match="fit was given none"):
        small().fit([])
    with pytest.raises(HmaxError, match="18 images but 2 labels"):
        small().fit(IMAGES, [0, 1])
    model = small().fit(IMAGES)
    for one in IMAGES[0], IMAGES[0][..., 0], "a.png":
        with pytest.raises(HmaxError, match="put a single image in a list"):
            model.transform(one)
    with pytest.raises(ImageError, match=r"Image 1: missing\.png"):
        model.transform([IMAGES[0], "missing.png"])
    with pytest.raises(HmaxError, match="no layer 'v4'"):
        model.layer("v4", IMAGES[0])


def test_the_docstring_runs():
    assert doctest.testmod(transformer) == (0, 2)


def test_pandas_output_keeps_the_index_of_a_shuffled_table(tmp_path):
    pandas = pytest.importorskip("pandas")
    paths = [str(tmp_path / f"{index}.png") for index in range(4)]
    for index, path in enumerate(paths):
        Image.fromarray(object_view(index, 0, size=48)).save(path)
    table = pandas.DataFrame({"path": paths, "number": range(4)}).iloc[[2, 0, 3, 1]]
    columns = ColumnTransformer([("image", HMAX(), ["path"])], remainder="passthrough")
    joined = columns.set_output(transform="pandas").fit_transform(table).sort_index()
    assert joined.iloc[:, -1].tolist() == [0, 1, 2, 3]
    np.testing.assert_array_equal(joined.iloc[:, :-1], HMAX().transform(paths))
