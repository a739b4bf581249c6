"""NumPy's matmul on the engine."""

import ctypes
import math
import operator
import os
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._library import call, int64, library, release_with, text

Array = NDArray[Any]
Order = Literal["C", "F"]

_ROUTINES = {np.dtype(code): f"{letter}gemm" for code, letter in zip("fdFD", "sdcz", strict=True)}
_ROW_MAJOR, _PLAIN, _TRANSPOSED = 1, 0, 1


def _row_pitch(x: Array) -> int:
    """The leading dimension of a matrix that BLAS can read by rows, else 0. A lone row or column has any stride."""
    (rows, columns), (down, along) = x.shape, x.strides
    if not x.flags.aligned or (x.size and columns > 1 and along != x.itemsize):
        return 0
    if rows == 1 or not x.size:
        return max(int(columns), 1)
    return down // x.itemsize if down % x.itemsize == 0 and down >= columns * x.itemsize else 0


def _operand(x: Array, dtype: np.dtype[Any]) -> tuple[Array, int, int]:
    """The matrix, or a copy if BLAS cannot read it, with its form and leading dimension."""
    x = x.astype(dtype, copy=False)
    if not _row_pitch(x) and not _row_pitch(x.T):
        x = x.copy()
    return (x, _PLAIN, _row_pitch(x)) if _row_pitch(x) else (x, _TRANSPOSED, _row_pitch(x.T))


def _overlap(x: Array, y: Array) -> bool:
    """Exact for blocks of one matrix; where the proof would take long, they count as overlapping."""
    share: Callable[..., bool] = np.may_share_memory
    return share(x, y, max_work=10_000)


def _check_out(out: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"matmul: out is a {type(out).__name__}; it must be an array")
    if out.shape != shape:
        raise ValueError(f"matmul: out has the shape {out.shape}, and the product {shape}")
    if not out.flags.writeable:
        raise ValueError("matmul: out is read-only")
    if not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"matmul: out holds {out.dtype}, which cannot take a product of {dtype}")


class Tally(NamedTuple):
    """Under arithmetic=int8: the flops done in int8, those that fell back, and the most moduli that any part took."""

    int8: float
    fallback: float
    moduli: int


class Engine:
    """The open devices, for any number of threads. They close when the engine and its arrays are gone."""

    def __init__(self, options: str = "") -> None:
        """Takes the suboptions of evener_engine_open, such as "gpus=0:2,mem=8G"."""
        self._handle = ctypes.c_void_p()
        call("engine_open", text(options), ctypes.byref(self._handle))
        release_with(self._handle, "engine_close")
        _open_engines.add(self)

    def matmul(self, a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Any:
        """numpy.matmul. NumPy itself gets masked arrays, stacks of matrices, and the types that BLAS lacks."""
        return self._after_notices(self._matmul(a, b, out))

    def _after_notices(self, result: Any) -> Any:
        """The warnings name the line that called this function's caller."""
        while notice := library().evener_engine_notice(self._handle):
            warnings.warn(notice.decode(errors="replace"), RuntimeWarning, stacklevel=3)
        return result

    def _matmul(self, a: ArrayLike, b: ArrayLike, out: Array | None) -> Any:
        a, b = (x if isinstance(x, np.ma.MaskedArray) else np.asarray(x) for x in (a, b))
        masked = any(isinstance(x, np.ma.MaskedArray) for x in (a, b, out))
        dtype = np.promote_types(a.dtype, b.dtype)
        if masked or dtype not in _ROUTINES or not {a.ndim, b.ndim} <= {1, 2}:
            return np.matmul(a, b, out=out)
        if a.shape[-1] != b.shape[0]:
            raise ValueError(f"matmul: the shapes {a.shape} and {b.shape} do not match")
        shape = a.shape[:-1] + b.shape[1:]
        result = np.empty(shape, dtype) if out is None else out
        _check_out(result, shape, dtype)

        c = np.asarray(result)
        if a.ndim == 1:
            a, c = a[np.newaxis], c[np.newaxis]
        if b.ndim == 1:
            b, c = b[:, np.newaxis], c[..., np.newaxis]
        if not _row_pitch(c) and _row_pitch(c.T):
            a, b, c = b.T, a.T, c.T
        if c.dtype == dtype and _row_pitch(c) and not _overlap(c, a) and not _overlap(c, b):
            self._gemm(a, b, c)
        else:
            c[...] = self._gemm(a, b, np.empty(c.shape, dtype))
        return result[()] if out is None and not shape else result

    def _gemm(self, a: Array, b: Array, c: Array) -> Array:
        (a, form_a, lda), (b, form_b, ldb) = _operand(a, c.dtype), _operand(b, c.dtype)
        one, zero = np.ones(1, c.dtype), np.zeros(1, c.dtype)
        alpha, beta = (one.ctypes, zero.ctypes) if c.dtype.kind == "c" else (1, 0)
        layout = _ROW_MAJOR, form_a, form_b, *c.shape, a.shape[1]
        matrices = a.ctypes, lda, b.ctypes, ldb, beta, c.ctypes, _row_pitch(c)
        call(_ROUTINES[c.dtype], self._handle, *layout, alpha, *matrices)
        return c

    def empty(self, shape: int | Sequence[int], dtype: DTypeLike = float, order: Order = "C") -> Array:
        """numpy.empty, in memory that GPUs copy directly."""
        sides = [operator.index(side) for side in np.atleast_1d(shape)]
        dtype = np.dtype(dtype)
        if dtype.hasobject or any(side < 0 for side in sides):
            raise ValueError(f"empty: cannot make an array of {dtype} with the shape {shape}")
        size = max(int64(math.prod(sides) * dtype.itemsize), 1)
        address = library().evener_alloc(self._handle, size)
        if not address:
            raise MemoryError(f"empty: there is no room for {size} bytes")
        memory = (ctypes.c_char * size).from_address(address)
        weakref.finalize(memory, self._free, address).atexit = False
        return np.ndarray(sides, dtype, memoryview(memory), order=order)

    def tally(self) -> Tally:
        """Over all of this engine's products so far."""
        counts = library().evener_engine_tally(self._handle)
        return Tally(counts.int8, counts.fallback, counts.moduli)

    def _free(self, address: int) -> None:
        library().evener_free(self._handle, address)


_open_engines: weakref.WeakSet[Engine] = weakref.WeakSet()
_announced: weakref.WeakSet[Engine] = weakref.WeakSet()


def _tell_child() -> None:
    """There is no telling which child will want CUDA, so the first says why none can have it. It does so without a
    warning, which might be an error in a child that has no need of a GPU."""
    notices = {engine: library().evener_engine_notice(engine._handle) for engine in _open_engines}
    for notice in {notice for engine, notice in notices.items() if notice and engine not in _announced}:
        os.write(2, b"evener: " + notice + b"\n")
    _announced.update(_open_engines)


os.register_at_fork(after_in_parent=lambda: _announced.update(_open_engines), after_in_child=_tell_child)

_engines: list[Engine] = []
_opening = threading.Lock()
os.register_at_fork(before=_opening.acquire, after_in_parent=_opening.release, after_in_child=_opening.release)


def _default_engine() -> Engine:
    with _opening:
        if not _engines:
            _engines.append(Engine(os.environ.get("EVENER_OPTIONS", "")))
        return _engines[0]


def matmul(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Any:
    """numpy.matmul on all the CPUs and GPUs of this process, or those that EVENER_OPTIONS names."""
    engine = _default_engine()
    return engine._after_notices(engine._matmul(a, b, out))


def empty(shape: int | Sequence[int], dtype: DTypeLike = float, order: Order = "C") -> Array:
    """numpy.empty, in memory on which matmul runs faster."""
    return _default_engine().empty(shape, dtype, order)


def tally() -> Tally:
    """Over all of matmul's products so far."""
    return _default_engine().tally()
