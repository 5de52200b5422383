"""How kernels are compiled: once, cached on disk, with a notice, and free of the GIL."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}


class _MendingCache(FunctionCache):
    """numba's cache, in which a damaged file counts as missing."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # what is raised depends on where the damage lies
            self.flush()
            return None


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that allocates nothing, so that it needs no reference counting."""
    compiled: Any = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
        compiled._cache = _MendingCache(function)
    return compiled


def subroutine(function: Callable[..., Any]) -> Any:
    """As `kernel`, for what only kernels call: with no way in from Python, it compiles sooner."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
    return njit(**options)(function)


def instruction(function: Callable[..., Any]) -> Any:
    """A function that writes LLVM's own code into the kernels that call it."""
    return intrinsic(function)


class _Notice(event.Listener):
    given = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.given and module.startswith("graphstack."):
            self.given = True
            log = logging.getLogger("graphstack")
            # It is progress, but the wait needs explaining even where progress is not shown.
            level = logging.INFO if log.isEnabledFor(logging.INFO) else logging.WARNING
            log.log(level, "Compiling the learner for this machine. This takes some seconds, once.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())
