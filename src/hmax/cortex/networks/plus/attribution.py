"""Attribute a linear score of `plus` to places in the image, and find what responds most.

Every feature is a function of a sum over places. Its term in the score is shared among those
places in proportion to what each added, so the shares add up to the score exactly.
"""

import numpy as np

from hmax.cortex.layers import colour
from hmax.cortex.network import Attribution, Dictionary, Patterns

from . import assembly, attention
from .layers import DIRECTIONS, PlusLayers
from .symmetry import orbits
from .whitening import PATCH, PLACES, WIDTH


def attribute(
    network: PlusLayers, dictionary: Dictionary, image: np.ndarray, weights: np.ndarray
) -> Attribution:
    """Where `weights` · features comes from in a decoded image."""
    canvas, assembler = network.prepare(image)[None], network.assembler(dictionary)
    pooled, centres = network.pooled(canvas, dictionary), assembler.split(dictionary["centre"])
    parts, pulls, baseline = assembly.parts(pooled), {}, 0.0
    for name, pull in assembler.adjoint(weights).items():
        pull = pull * np.sum(assembly.presence(pooled, name))
        baseline -= float(pull @ centres[name])
        pulls[name] = pull / np.linalg.norm(parts[name])
    terms = {name: pull * parts[name][0] for name, pull in pulls.items()}

    grid, whitened = network.grid, network.whitened(canvas, dictionary)
    s2 = network.s2(whitened, dictionary)[0]
    sigmas = PATCH * network.step / 4 / np.take(grid.edges, grid.centres[:, 0].astype(int))
    patches = grid.centres[:, 1:], sigmas
    spread = _Spreader(image)
    maps = {
        "shape": spread(_shape(terms, s2, grid.weights), *patches),
        "co-occurrence": spread(_pairs(pulls, whitened, pooled.logs[0], network), *patches),
        "colour": spread(_colours(terms, canvas), _PIXELS, np.full(len(_PIXELS), 1 / colour.SIDE)),
    }
    # A prototype that responds nowhere still has its floor, which belongs to no place.
    silent = sum(float(term.sum()) for term in terms.values()) - sum(map(np.sum, maps.values()))
    return Attribution(maps, baseline + float(silent))


def strongest_patterns(
    network: PlusLayers, dictionary: Dictionary, image: np.ndarray, count: int
) -> Patterns:
    """The prototypes that respond most, each at another place, and the greatest second moments."""
    canvas, grid = network.prepare(image)[None], network.grid
    whitened = network.whitened(canvas, dictionary)
    s2, forms = (
        network.s2(whitened, dictionary)[0],
        orbits(dictionary["seeds"], dictionary["parities"]),
    )
    axes = np.linalg.pinv(dictionary["whitening"], rtol=1e-4).reshape(WIDTH, PATCH, PATCH, -1)
    prototypes = []
    for _ in range(count):
        patch, prototype = np.unravel_index(s2.argmax(), s2.shape)
        level, *centre = grid.centres[patch]
        half = np.full((1, 2), (PATCH + 1) * network.step / 2 / grid.edges[int(level)])
        frame = attention.Frame(np.array([centre]), half, np.zeros(1), np.zeros((1, 3)))
        pixels = np.moveaxis(attention.crop_and_resize(canvas, frame, 48)[0], 0, -1)
        prototypes.append((np.tensordot(forms[prototype], axes, 1), pixels))
        s2[:, prototype] = s2[np.abs(grid.centres[:, 1:] - centre).max(axis=1) < 0.1] = 0
    moments = network.moments(whitened)[0, -1]
    moments[PLACES, :] = moments[:, PLACES] = 0
    strongest = np.argsort(-np.abs(np.triu(moments, 1)), axis=None)[: count // 2]
    places = zip(*np.divmod(strongest, WIDTH), strict=True)
    pairs = [(axes[i], np.sign(moments[i, j]) * axes[j]) for i, j in places]
    return Patterns(DIRECTIONS, prototypes, pairs)


_PIXELS = (np.indices((colour.SIDE, colour.SIDE)).reshape(2, -1).T + 0.5) / colour.SIDE


def _per_unit(terms: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return terms / np.maximum(totals, 1e-20)


def _shape(terms: dict[str, np.ndarray], s2: np.ndarray, regions: np.ndarray) -> np.ndarray:
    regions = np.vstack([regions, regions.mean(axis=0)])
    each = np.concatenate([terms["c2_regions"], terms["c2_whole"]]).reshape(len(regions), -1)
    return np.sum(regions * (_per_unit(each, regions @ s2) @ s2.T), axis=0)


def _pairs(
    pulls: dict[str, np.ndarray], whitened: np.ndarray, logs: np.ndarray, network: PlusLayers
) -> np.ndarray:
    """⟨W, log M⟩ = Σ w·vᵀ W log(M) M⁻¹ v, since M = Σ w·vvᵀ."""
    regions = np.vstack([network.grid.weights, network.grid.weights.sum(axis=0)])
    triangles = np.concatenate([pulls["pairs_regions"], pulls["pairs_whole"]])
    forms: np.ndarray = np.zeros((len(regions), WIDTH * WIDTH))
    forms[:, assembly.TRIANGLE] = triangles.reshape(len(regions), -1) * assembly.TRIANGLE_SCALE
    forms, identity = forms.reshape(logs.shape), np.eye(WIDTH)
    forms = (forms + forms.mT) / 2
    # The logarithm has had its mean diagonal taken off. Take that off W in its place, which
    # leaves the product as it is and lets log M be 0 where M is.
    forms -= np.linalg.trace(forms)[:, None, None] / WIDTH * identity
    logs = logs - np.linalg.eigvalsh(logs)[:, :1, None] * identity
    inverses = np.linalg.pinv(network.moments(whitened)[0], rtol=1e-5, hermitian=True)
    vectors = whitened[0] + network.grid.places
    return np.sum(regions * np.vecdot(vectors @ (forms @ logs @ inverses), vectors), axis=0)


def _colours(terms: dict[str, np.ndarray], canvas: np.ndarray) -> np.ndarray:
    """The share of each pixel of the thumbnail. An edge's goes half to each end."""
    small, counts = colour.thumbnail(canvas), colour.histograms(canvas)

    def gathered(values: np.ndarray, bins: colour.Bins, rates: np.ndarray) -> np.ndarray:
        axes = (share[0] for share in colour.shares(values, bins))
        return np.einsum("ni,nj,nk,ijk->n", *axes, rates.reshape(bins.counts), optimize=True)

    pixels = small.reshape(1, -1, 3)
    shares = gathered(pixels, colour.TONES, _per_unit(terms["tones"], counts.tones))
    shares += gathered(pixels, colour.COLOURS, _per_unit(terms["colours"], counts.colours))
    shares = shares.reshape(colour.FOCUS.shape) * colour.FOCUS
    half = _per_unit(terms["colour_edges"], colour.folded(counts.edges)[0])
    rates = np.concatenate([half[:-1], 2 * half[-1:], half[-2::-1]])
    steps, weights = colour.edge_steps(small)
    edges = (gathered(steps, colour.EDGES, rates) * weights / 2).reshape(2, -1, colour.SIDE)
    for ends, edge in zip((shares, shares.T), edges, strict=True):
        ends[colour.GAP :] += edge
        ends[: -colour.GAP] += edge
    return shares.ravel()


class _Spreader:
    """Lays amounts at places of the canvas onto the image, as Gaussians of unit sum."""

    def __init__(self, image: np.ndarray) -> None:
        self.frame, self.shape = attention.frame_of(image), image.shape[:2]

    def __call__(self, amounts: np.ndarray, places: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        down, across = (self._along(axis, places[:, axis], sigmas) for axis in (0, 1))
        return (down.T * amounts) @ across

    def _along(self, axis: int, places: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        length, half = self.shape[axis], self.frame.half[axis]
        pixels = np.clip(self.frame.centre[axis] + half * (2 * places - 1), 0, 1) * length
        widths = np.maximum(2 * half * sigmas * length, 0.5)[:, None]
        bumps = np.exp(-(((np.arange(length) + 0.5 - pixels[:, None]) / widths) ** 2) / 2)
        return bumps / bumps.sum(axis=1, keepdims=True)
