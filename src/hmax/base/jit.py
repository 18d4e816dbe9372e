"""Compile kernels with Numba, cached on disk."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# Sums may be reordered and fused, but infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. It runs on one thread, without the GIL."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process
        compiled._cache = _Cache(function)
    return compiled


def subkernel(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, which is quicker to compile than a `kernel`."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


class _Cache(FunctionCache):
    """Numba's cache, but loading does not import the compiler, which takes a quarter second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Announcer(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].__module__ or ""  # generated functions have none
        if not self.announced and module.startswith("hmax."):
            self.announced = True
            logging.getLogger("hmax").warning(
                "Compiling kernels for this processor; later runs load them from a cache."
            )

    def on_end(self, ended: Any) -> None:
        """The end of a compilation needs no message."""


event.register("numba:compile", _Announcer())
