"""Another writer comes between a look at the file and the write that rests on it."""

import pytest

from hmax import Memory
from hmax.association.ridge.block_pca import BlockPCA
from hmax.cortex.networks.mutch import Mutch
from hmax.memory.session import Session

FHLIB = {"preset": "fhlib", "n_prototypes": 64}


@pytest.fixture
def before_next_write(monkeypatch):
    """Run a function once, just before this thread's next writing transaction."""

    def arrange(meddle):
        writing = Session.writing

        def later(session):
            monkeypatch.setattr(Session, "writing", writing)
            meddle()
            return writing(session)

        monkeypatch.setattr(Session, "writing", later)

    return arrange


def best(memory, view, objects):
    return [memory.recognize(view(i, 0)).matches[0].label for i in objects]


def test_a_batch_is_extracted_again_under_the_new_model(memory, view, before_next_write):
    with Memory(memory.path) as other:
        before_next_write(lambda: other.rebuild(**FHLIB))
        assert memory.teach([view(7, 0), view(7, 1)], "late").added == 2
    assert memory.settings.preset == "fhlib"
    assert best(memory, view, [7, 1]) == ["late", "object 1"]


def test_a_dictionary_is_not_replaced_twice(path, lessons, view, before_next_write, monkeypatch):
    with Memory(path, **FHLIB) as one, Memory(path) as other:
        one.teach(*lessons([0]))
        theirs = []

        def outgrow():
            other.teach(*lessons([1, 2]))
            theirs.append(other.vectors(view(0, 9))["features"])
            monkeypatch.setattr(Mutch, "learn", None)

        before_next_write(outgrow)
        one.teach(*lessons([3]))
        assert (one.vectors(view(0, 9))["features"] == theirs[0]).all()
        assert best(one, view, range(4)) == [f"object {i}" for i in range(4)]


def test_features_are_not_made_compact_twice(path, lessons, view, before_next_write, monkeypatch):
    fit, fits = BlockPCA.fit, []

    def fit_and_fall_behind(*arguments):
        if not fits:
            before_next_write(lambda: other.teach(*lessons([3])))
        fits.append(fit(*arguments))
        return fits[-1]

    monkeypatch.setattr(BlockPCA, "fit", fit_and_fall_behind)
    with Memory(path, exact_limit=7) as one, Memory(path) as other:
        one.teach(*lessons(range(3)))
        assert len(fits) == 2
        assert best(one, view, range(4)) == [f"object {i}" for i in range(4)]


def test_a_stale_readout_is_not_saved(memory, view, before_next_write):
    memory.teach(view(7, 0), "late")
    with Memory(memory.path) as other:
        before_next_write(lambda: other.forget("object 0"))
        memory.close()
        assert [one.label for one in other.recognize(view(0, 0), top=9).matches].count("late") == 1
    with Memory(memory.path) as fresh:
        assert best(fresh, view, [7, 1]) == ["late", "object 1"]
        assert len(fresh.recognize(view(0, 0), top=9).matches) == 5
