import numba

from hmax.base import jit


def test_other_programs_still_compile_generated_functions(monkeypatch):
    """The listener that explains the first run's pause hears every compilation of the process."""
    for listener in numba.core.event._registered["numba:compile"]:
        if isinstance(listener, jit._Announcer):
            monkeypatch.setattr(listener, "announced", False)
    assert numba.njit(eval("lambda x: x + 1", {}))(1) == 2
