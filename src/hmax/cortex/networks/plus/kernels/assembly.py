"""The tuned form of `FeatureAssembler`, for one image."""

import numpy as np

from hmax.base.jit import kernel
from hmax.base.simd import LANES, load, splat, sqrt, store
from hmax.cortex.layers.colour import EMPTY

from ..assembly import C2_FLOOR, HUES, PARTS, TRIANGLE, TRIANGLE_SCALE, FeatureAssembler, Pooled

_HUES = np.isin(list(PARTS), HUES)


class TunedAssembler:
    """Normalises, centres, changes the basis and sorts into blocks."""

    def __init__(self, assembler: FeatureAssembler, centre: np.ndarray) -> None:
        partners, own, other = map(np.stack, zip(*assembler.basis.stages, strict=True))
        # The last stage writes straight into the order and scale of the blocks.
        sources = np.tile(np.arange(len(centre)), (len(partners), 1))
        for table in (sources, partners, own, other):
            table[-1] = table[-1, assembler.order]
        own[-1] *= assembler.scales
        other[-1] *= assembler.scales
        stages = sources.astype(np.uint32), partners.astype(np.uint32), own, other
        self.size = len(centre)
        self.tables = assembler.starts, _HUES, np.array(centre, np.float32), *stages

    def __call__(self, pooled: Pooled) -> np.ndarray:
        *counts, colourful = (array[0] for array in pooled.histograms)
        joined = _parts(pooled.c2[0], pooled.logs[0], TRIANGLE, TRIANGLE_SCALE, *counts, self.size)
        return _join(joined, colourful.item(), *self.tables)


@kernel
def _parts(
    c2: np.ndarray,
    logs: np.ndarray,
    triangle: np.ndarray,
    scale: np.ndarray,
    tones: np.ndarray,
    colours: np.ndarray,
    edges: np.ndarray,
    size: int,
) -> np.ndarray:
    """`joining.parts`, concatenated."""
    out, (regions, count) = np.empty(size, np.float32), c2.shape
    for k in range(0, count, LANES):
        whole, floor = splat(0, LANES), splat(C2_FLOOR, LANES)
        for at in range(k, c2.size, count):
            whole = whole + load(c2, at, LANES)
            store(out, at, sqrt(sqrt(load(c2, at, LANES) + floor)))
        store(out, c2.size + k, sqrt(sqrt(whole / splat(regions, LANES) + floor)))
    at, flat = c2.size + count, logs.reshape(len(logs), -1)
    for region in range(len(logs)):
        for i in range(len(triangle)):
            out[np.uintp(at + i)] = flat[region, np.uintp(triangle[i])] * scale[i]
        at += len(triangle)
    for counts in (tones, colours):
        for i in range(len(counts)):
            out[at + i] = counts[i]
        at += len(counts)
    for i in range(size - at):
        out[at + i] = edges[i] + edges[len(edges) - 1 - i]
    for i in range(at - len(tones) - len(colours), size):
        out[i] = np.sqrt(np.sqrt(out[i] + np.float32(EMPTY))) - np.float32(EMPTY**0.25)
    return out


@kernel
def _join(
    x: np.ndarray,
    colourful: float,
    starts: np.ndarray,
    hues: np.ndarray,
    centre: np.ndarray,
    sources: np.ndarray,
    partners: np.ndarray,
    own: np.ndarray,
    other: np.ndarray,
) -> np.ndarray:
    for part in range(len(hues)):
        values, mean = x[starts[part] : starts[part + 1]], centre[starts[part] : starts[part + 1]]
        square = np.float32(0)
        for i in range(len(values)):
            square += values[i] * values[i]
        gain, presence = np.float32(1 / np.sqrt(square)), np.float32(colourful if hues[part] else 1)
        for i in range(len(values)):
            values[i] = (values[i] * gain - mean[i]) * presence
    y = np.empty_like(x)
    for stage in range(len(own)):
        for i in range(len(x)):
            y[i] = own[stage, i] * x[sources[stage, i]] + other[stage, i] * x[partners[stage, i]]
        x, y = y, x
    return x
