import numpy as np

from hmax.association.examples import Examples
from hmax.association.readout import Setup
from hmax.association.readouts import READOUTS


def test_the_nearest_example_is_found_among_standardised_distances():
    distances = np.random.default_rng(0).uniform(0.1, 1.5, (240, 16)).astype(np.float32)
    responses, setup = np.exp(-(distances**2)), Setup({"c2": 16}, {}, "none")
    examples = Examples.of({"features": responses[:200]}, np.arange(200))
    readout, restored = READOUTS["untuned"](setup), READOUTS["untuned"](setup)
    readout.update(examples)
    restored.restore(readout.state(), examples)
    standard = distances / distances[:200].std(axis=0)
    expected = np.linalg.norm(standard[200:, None] - standard[:200], axis=-1).argmin(axis=1)
    for one in readout, restored:
        rows = [one.answer({"features": query}, 1, True).rows[0] for query in responses[200:]]
        assert rows == expected.tolist()
