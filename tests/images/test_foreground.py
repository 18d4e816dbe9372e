import composites
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from hmax.images import background
from hmax.images.boxes import parse_box
from hmax.images.foreground import UNKNOWN, WHOLE, Foreground, in_box, on_even_ground
from hmax.images.synthetic import dead_leaves
from hmax.memory.parts.rooms import SHOWN


def carpet():
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 90, (300, 400)), 1.5)
    return np.uint8(
        (150 + grain + np.linspace(-20, 20, 400))[..., None].clip(0, 255) * [1, 0.85, 0.6]
    )


def extent_of(found, shape):
    corners = (found.outline(False) + 0.5) * (found.box[2:] - found.box[:2]) + found.box[:2]
    return np.r_[corners.min(axis=0), corners.max(axis=0)] * np.tile(shape[1::-1], 2)


def test_an_object_is_found_on_a_shaded_carpet_and_within_a_loose_box():
    image = carpet()
    image[100:200, 220:300], image[270:, :50] = (235, 235, 245), 255  # and a foot in the corner
    for found in (on_even_ground(image), in_box(image, np.array([0.5, 0.3, 0.8, 0.7]))):
        assert np.abs(extent_of(found, image.shape) - [220, 100, 300, 200]).max() < 10


def test_print_on_a_plain_cover_and_clutter_are_not_cut():
    cover = np.full((300, 200, 3), 240, np.uint8)
    cover[20:50, 20:180] = cover[120:170, 70:130] = cover[260:280, 40:160] = 30
    assert on_even_ground(cover) is WHOLE
    assert on_even_ground(dead_leaves(5, seed=4, tint=0.3)) is UNKNOWN


def test_a_foreground_is_stored_exactly():
    for one in (UNKNOWN, Foreground.of_mask(np.tri(40, 50, dtype=bool))):
        again = Foreground.from_bytes(one.to_bytes())
        assert np.array_equal(again.box, one.box)
        assert np.array_equal(again.mask, one.mask)


@given(st.integers(0, 12), st.integers(0, 12), st.floats(0.8, 1.25))
def test_a_shaken_and_relit_room_has_no_foreground_but_what_stands_in_it(top, left, gain):
    room = dead_leaves(5, seed=4, size=340, tint=0.1)
    known = background.of_empty([room[6:246, 6:326]])
    view = np.uint8((room[top : top + 240, left : left + 320] * gain).clip(0, 255))
    assert background.compare(view, known).foreground is None
    view[50:130, 200:260] = 250, 20, 20
    shown, found, seen = background.compare(view, known)
    assert (shown > 0.85, seen) == (True, True)
    assert np.abs(extent_of(found, view.shape) - [200, 50, 260, 130]).max() < 8
    assert background.compare(np.ascontiguousarray(view[::-1]), known).shown < SHOWN


@pytest.mark.parametrize(
    "right", ["1200", " 1200.0 ", "1,200", "1200,0", "1199,7", "1,200.00", "1.2e3"]
)
def test_the_edges_of_a_box_as_spreadsheets_write_them(right):
    assert parse_box(["0", "12,4", right, "900"]) == (0, 12, 1200, 900)


@pytest.mark.parametrize("seed", range(8))
def test_a_silhouette_is_what_differs_from_the_ground_with_its_holes_filled(seed):
    image = dead_leaves(seed, size=48, tint=0.3)
    ground = np.median(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]), axis=0)
    differs = ndimage.binary_opening(np.abs(image - ground).max(axis=2) > 20)
    assert np.array_equal(composites.silhouette(image), ndimage.binary_fill_holes(differs))
