import numpy as np
import pytest
from composites import mirror

from hmax import HmaxError
from hmax.cortex.cues import CUES, compute_cues, histogram
from hmax.images.alter import relight
from hmax.images.synthetic import object_view


@pytest.mark.parametrize("shape", [(1, 1), (1, 1000), (700, 3, 3), (300, 200, 3)])
@pytest.mark.parametrize("level", [0, 255])
def test_any_image_gives_cues_of_one_length(shape, level):
    usual = compute_cues(CUES, object_view(0, 0))
    for name, cue in compute_cues(CUES, np.full(shape, level, np.uint8)).items():
        assert cue.shape == usual[name].shape


def test_the_form_of_the_pixels_does_not_matter():
    grey = object_view(0, 0)[..., 0].copy()
    expected = compute_cues(CUES, grey)
    for image in (np.dstack([grey] * 3), grey / np.float32(255)):
        for name, cue in compute_cues(CUES, image).items():
            np.testing.assert_allclose(cue, expected[name], atol=2e-3, err_msg=name)


def test_merged_bins_are_the_coarser_opponent_histogram():
    pixels = np.random.default_rng(0).integers(256, size=(60, 60, 3), dtype=np.uint8)
    r, g, b = pixels.reshape(-1, 3).T / 255 + [[1e-5], [0], [-1e-5]]
    spans = [(-1.001, 1.001), (-2.001, 2.001), (0, 3)]
    expected = np.histogramdd([r - g, r + g - 2 * b, r + g + b], (4, 4, 2), spans)[0] / 3600
    merged = histogram(pixels).reshape(2, 2, 2, 2, 2, 8).sum(axis=-1)
    np.testing.assert_allclose(
        merged.transpose(0, 3, 1, 4, 2).reshape(4, 4, 2), expected, atol=1e-3
    )


def drift(name, change):
    """How far `change` moves a cue, relative to the distance between objects."""
    images = [object_view(index, 0) for index in range(12)]
    before, after = (
        np.stack([CUES[name](x) for x in run]) for run in (images, map(change, images))
    )
    return np.linalg.norm(after - before) / np.linalg.norm(before - np.roll(before, 1, axis=0))


def test_our_cues_tolerate_light_and_view_better_than_the_papers():
    rng = np.random.default_rng(0)
    light = {name: drift(name, lambda image: relight(image, rng)) for name in CUES}
    assert max(light["contrast"], light["layout"]) < 0.4
    assert light["contrast"] < light["colour"]
    assert drift("layout", mirror) < 0.01 < 0.5 < drift("gist", mirror)


@pytest.mark.parametrize(("value", "text"), [([[1.0]], r"shape \(1, 1\)"), ([1, np.nan], "nan")])
def test_a_users_cue_is_checked(monkeypatch, value, text):
    monkeypatch.setitem(CUES, "mine", lambda image: value)
    with pytest.raises(HmaxError, match=text):
        compute_cues(["mine"], object_view(0, 0))
    with pytest.raises(HmaxError, match="no cue 'other'"):
        compute_cues(["other"], object_view(0, 0))
