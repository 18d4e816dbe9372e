"""Any network goes with any read-out, and what a pair cannot do is refused in a sentence."""

import numpy as np
import pytest

from hmax import HmaxError, Memory
from hmax.association.readout import Answer, Readout
from hmax.association.readouts import READOUTS
from hmax.cortex.networks.mutch import Mutch
from hmax.cortex.networks.plus import Plus
from hmax.cortex.presets import PRESETS, Preset


class FirstExample(Readout):
    def update(self, examples):
        self.examples = examples

    def answer(self, query, top, exhaustive):
        return Answer(self.examples.labels[:1], np.ones(1), np.zeros(1, int), 1)


@pytest.mark.parametrize("readout", ["nearest", "ridge"])
@pytest.mark.parametrize("network", [Plus(), Mutch(n_prototypes=64)], ids=["plus", "mutch"])
def test_a_preset_of_ones_own_answers_and_explains(
    path, lessons, view, monkeypatch, network, readout
):
    monkeypatch.setitem(PRESETS, "x", Preset("x", network, readout=readout))
    with Memory(path, preset="x") as memory:
        memory.teach(*lessons(range(3)))
        why = memory.explain(view(1, 0))
        assert why.result.matches[0].label == "object 1"
        assert why.traced == (network == Plus() and readout == "ridge")
        with pytest.raises(HmaxError, match="needs a preset with parts"):
            memory.locate(view(1, 0))


@pytest.mark.parametrize(("readout", "message"), [("nearest", "Parts need"), ("y", "no read-out")])
def test_a_preset_that_cannot_work_is_refused_at_once(path, monkeypatch, readout, message):
    monkeypatch.setitem(PRESETS, "x", Preset("x", Plus(), readout=readout, parts=True))
    with pytest.raises(HmaxError, match=message):
        Memory(path, preset="x")


@pytest.mark.parametrize(("score", "row"), [(1.5, 0), (0.5, 4)])
def test_an_answer_that_cannot_be_right_is_refused(path, lessons, view, monkeypatch, score, row):
    monkeypatch.setattr(FirstExample, "answer", lambda *_: Answer([1], [score], [row], 1))
    monkeypatch.setitem(READOUTS, "first", FirstExample)
    monkeypatch.setitem(PRESETS, "x", Preset("x", Plus(), readout="first"))
    with Memory(path, preset="x") as memory:
        memory.teach(*lessons(range(2)))
        with pytest.raises(HmaxError, match="A read-out must give"):
            memory.recognize(view(0, 0))


def test_a_registered_readout_needs_only_two_methods(path, lessons, view, monkeypatch):
    monkeypatch.setitem(READOUTS, "first", FirstExample)
    monkeypatch.setitem(PRESETS, "x", Preset("x", Plus(), readout="first"))
    with Memory(path, preset="x") as memory:
        memory.teach(*lessons(range(3)))
        memory.forget("object 0")
    with Memory(path) as memory:
        assert memory.recognize(view(2, 0)).label == "object 1"
