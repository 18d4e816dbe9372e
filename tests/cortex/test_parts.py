"""The kernels of the local features against their plain definitions, and what they are for."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from hmax.association.hashing.inverted_file import Quantizer
from hmax.cortex.dictionary_file import read_dictionary
from hmax.cortex.parts import alignment, detect, dictionary, scale_space, windows
from hmax.cortex.parts.kernels import alignment as tuned_alignment
from hmax.cortex.parts.kernels import scale_space as tuned_space
from hmax.cortex.parts.kernels import windows as tuned_windows
from hmax.cortex.parts.scale_space import DARK
from hmax.cortex.parts.scales import Scales
from hmax.cortex.parts.template import Template
from hmax.images import alter
from hmax.images.foreground import WHOLE
from hmax.images.synthetic import dead_leaves

SCENE = dead_leaves(5, size=200, tint=0.4)
SHIPPED = read_dictionary(dictionary.SHIPPED)


def noisy(height, width, seed=0):
    grain = np.random.default_rng(seed).random((height, width), np.float32)
    return np.float32(SCENE[:height, :width, 1] / 300 + grain / 10)


@given(st.integers(20, 90), st.integers(20, 90), st.sampled_from([0.5, 1.1, 1.5]))
def test_the_scale_space_and_its_keypoints_equal_the_plain_ones(height, width, present):
    plain = scale_space.scale_space(noisy(height, width), present, 8)
    tuned = tuned_space.scale_space(noisy(height, width), present, 8)
    for level in range(len(plain.shapes)):
        assert np.allclose(tuned.level(level), plain.level(level), atol=1e-6)
    ours, theirs = tuned_space.keypoints(plain), scale_space.keypoints(plain)
    assert len(ours) == len(theirs)
    assert np.abs(ours[:, None] - theirs).max(axis=2).min(axis=1, initial=9).max(initial=0) < 0.02


def test_windows_equal_the_plain_ones_also_past_the_edges():
    space, rng = scale_space.scale_space(noisy(120, 170), 0.5, 8), np.random.default_rng(0)
    frames = np.float32(rng.uniform([-5, -5, 10, -4, 0], [175, 125, 60, 4, 12], (43, 5)))
    frames[:, 4] //= 1
    assert np.allclose(
        tuned_windows.sample(space, frames, 3), windows.sample(space, frames, 3), atol=2e-3
    )
    for steps in (10, 14):
        ours, theirs = (one.c1(space, frames, steps, 1e-4) for one in (tuned_windows, windows))
        assert np.allclose(ours, theirs, atol=5e-3)
        assert np.allclose(np.linalg.norm(ours, axis=1), 1, atol=1e-4)
    turn = tuned_windows.directions(space, frames) - windows.directions(space, frames)
    assert np.abs(np.exp(1j * turn) - 1).max() < 0.02


def test_the_comparison_equals_the_plain_one():
    rng = np.random.default_rng(0)
    ours, theirs = Scales(SCENE, 90), Scales(alter.move(SCENE, degrees=4), 200)
    spaces = [ours.grey, theirs.grey] * 2
    spaces += [one for pair in zip(ours.colours, theirs.colours, strict=True) for one in pair]
    layers = list(zip(spaces, [0, 1, 4, 5, 0, 1, 0, 1], strict=True))
    grids = np.array(
        [[[1 / (32 / k), 0, -0.5], [0, 1 / (24 / k), -0.5], [0, 0, 1]] for k in (1, 2)]
    )
    pose = np.array([[1, 0.05, 0.1], [-0.05, 1, 0], [0.1, 0, 1]])
    poses, mask = np.array([grids, pose @ grids]), rng.random((12, 16), np.float32)
    planes = [
        alignment.warp(*layer, poses[k % 2, int(k > 1)], (12, 16) if k > 1 else (24, 32))
        for k, layer in enumerate(layers)
    ]
    x, y, z = np.tensordot(poses[1, 1], [*np.indices((12, 16))[::-1], np.ones((12, 16))], 1)
    seen, coarse = np.maximum(abs(x), abs(y)) < z / 2, np.array([planes[2::2], planes[3::2]])
    expected = alignment.agreement(np.array(planes[:2]), coarse, mask, seen)
    found = tuned_alignment.compare(layers, poses, mask, np.array([0.5, 0.5]))
    assert found == pytest.approx(expected, abs=2e-3)
    assert 0.5 < found.visible < 1


def test_kernels_are_right_with_the_narrowest_vectors(tmp_path):
    name = "test_windows_equal_the_plain_ones_also_past_the_edges"
    script = f"import runpy; runpy.run_path({__file__!r})[{name!r}]()"
    target = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    run = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | target, capture_output=True
    )
    assert run.returncode == 0, run.stderr.decode()


def test_colours_are_the_log_ratios_of_each_blocks_mean():
    means = np.asarray(SCENE, float).reshape(25, 8, 25, 8, 3).mean(axis=(1, 3))
    red, green, blue = np.moveaxis(np.log(means / 255 + DARK), 2, 0)
    planes = red - green, (red + green) / 2 - blue
    for space, plane in zip(Scales(SCENE, 100).colours, planes, strict=True):
        assert np.allclose(
            space.level(0), scale_space.scale_space(plane, 1.1, 1).level(0), atol=1e-5
        )
    assert Scales(np.dstack([SCENE[..., 0]] * 3), 100).colours == ()


@pytest.mark.parametrize(("degrees", "zoom"), [(90, 1), (37, 1), (200, 0.6)])
def test_a_keypoints_code_and_frame_follow_a_turn_and_a_change_of_size(degrees, zoom):
    found = [
        detect.keypoints(Scales.of(image), 300)
        for image in (SCENE, alter.move(SCENE, degrees=degrees, zoom=zoom))
    ]
    before, after = (np.float32(dictionary.encode("keypoints", one, SHIPPED)) for one in found)
    distances = np.linalg.norm(after[:, None] - before, axis=2)
    best = np.argsort(distances.min(axis=1))[:40]
    ours, theirs = found[1].frames[best], found[0].frames[distances.argmin(axis=1)[best]]
    expected = zoom * np.exp(-1j * np.radians(degrees))
    moves = ours[:, 2] / theirs[:, 2] * np.exp(1j * (ours[:, 3] - theirs[:, 3]))
    places = ours[:, 0] + 1j * ours[:, 1] - expected * (theirs[:, 0] + 1j * theirs[:, 1])
    assert np.mean((np.abs(moves / expected - 1) < 0.25) & (np.abs(places) < 0.02)) > 0.85


def test_aligned_images_agree_in_any_light_and_twins_differ_in_colour():
    template, same = Template(SCENE, WHOLE), np.eye(3)

    def compared(image, pose=same):
        return template.compare(Scales.of(np.ascontiguousarray(image)), pose)

    dim, twin = compared(SCENE // 2), compared(SCENE[..., ::-1])
    assert min(dim[:4]) > 0.8
    assert dim.exposure > 0.5
    assert twin.colours < 0.5 < 0.8 < twin.detail
    assert compared(np.array(Image.fromarray(SCENE).convert("L"))).detail > 0.8
    assert abs(compared(dead_leaves(6, size=200, tint=0.4)).detail) < 0.2
    assert compared(SCENE, np.array([[1, 0, 0.5], [0, 1, 0], [0, 0, 1]])).visible == pytest.approx(
        0.5
    )


def test_the_shipped_dictionary_is_what_the_synthetic_images_give():
    def some_cells(codes):
        return Quantizer.fit(codes[::40])

    learned = dictionary.synthetic_dictionary(some_cells)
    assert dictionary.is_sound(learned)
    assert not dictionary.is_sound({**learned, "patches centres": learned["patches centres"][1:]})
    for kind in dictionary.KINDS:
        assert np.allclose(learned[f"{kind} mean"], SHIPPED[f"{kind} mean"], atol=1e-3)
        ours, theirs = (one[f"{kind} axes"] @ one[f"{kind} axes"].T for one in (learned, SHIPPED))
        assert np.abs(ours - theirs).max() < 0.05 * np.abs(theirs).max()
