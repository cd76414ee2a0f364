"""Named regions and energy windows for `wattflow profile`. Copy this one file to wherever Python finds it.

    with wattflow.region("train", synchronise=torch.cuda.synchronize):
        ...
        wattflow.work(flops=2e12)

When nobody is measuring, nothing here does anything.
"""
import ctypes
import math
from contextlib import ContextDecorator
from typing import Callable, Optional

_runtime = ctypes.PyDLL(None)
measuring = hasattr(_runtime, "wattflow_runtime_begin")
if measuring:
    _runtime.wattflow_runtime_work.argtypes = [ctypes.c_double, ctypes.c_double]
    _runtime.wattflow_runtime_joules.restype = ctypes.c_double


class region(ContextDecorator):
    """A context manager or decorator. `synchronise` should wait for queued work, such as GPU kernels."""

    def __init__(self, name: str, synchronise: Optional[Callable[[], object]] = None) -> None:
        self._name = name.encode(errors="replace")
        self._synchronise = synchronise

    def __enter__(self) -> "region":
        if measuring:
            if self._synchronise:
                self._synchronise()
            _runtime.wattflow_runtime_begin(self._name, None, None)
        return self

    def __exit__(self, *exception: object) -> None:
        if measuring:
            try:
                if self._synchronise:
                    self._synchronise()
            finally:
                _runtime.wattflow_runtime_end(self._name)


def work(flops: float = 0, bytes: float = 0) -> None:
    """Adds to the work of the innermost region."""
    if measuring:
        _runtime.wattflow_runtime_work(flops, bytes)


def _joules_so_far() -> float:
    return float(_runtime.wattflow_runtime_joules()) if measuring else math.nan


class window:
    """The node's joules since it was made, or over a `with` block. NaN if nobody is measuring."""

    def __init__(self) -> None:
        self._start_j = _joules_so_far()
        self._end_j: Optional[float] = None

    def __enter__(self) -> "window":
        self._start_j, self._end_j = _joules_so_far(), None
        return self

    def __exit__(self, *exception: object) -> None:
        self._end_j = _joules_so_far()

    @property
    def joules(self) -> float:
        return (_joules_so_far() if self._end_j is None else self._end_j) - self._start_j
