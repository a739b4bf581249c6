"""Performance models, and sharing work by them."""

import ctypes
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_double, c_int64, c_size_t, c_void_p
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, get_args

from ._library import CPoint, call, int64, library, release_with, text

Fit = Literal["linear", "akima", "constant"]

_NO_LIMIT = 2**63 - 1


class _Fact(ctypes.Structure):
    _fields_ = [("key", c_char_p), ("value", c_char_p)]


class _Model(ctypes.Structure):
    _fields_ = [("fact_count", c_size_t), ("facts", POINTER(_Fact)), ("count", c_size_t), ("points", POINTER(CPoint))]


class _Problem(ctypes.Structure):
    _fields_ = [
        ("units", c_int64),
        ("devices", c_size_t),
        ("curves", POINTER(c_void_p)),
        ("limits", POINTER(c_int64)),
        ("nodes", c_size_t),
        ("node_of", POINTER(c_size_t)),
        ("node_limits", POINTER(c_int64)),
        ("manual", POINTER(c_int64)),
    ]


class _Outcome(ctypes.Structure):
    _fields_ = [("time", c_double), ("gap", c_double), ("note", ctypes.c_char * 256)]


@contextmanager
def _c_model(points: Iterable["Point"] = ()) -> Iterator[_Model]:
    model = _Model()
    try:
        for d, time, interval, repetitions in points:
            call("model_add", byref(model), CPoint(int64(d), time, interval, int64(repetitions)))
        yield model
    finally:
        library().evener_model_free(byref(model))


class Point(NamedTuple):
    """The seconds that d units of work take, with half the width of their confidence interval."""

    d: int
    time: float
    interval: float = 0
    repetitions: int = 0


@dataclass
class Model:
    """A device's measured points, and the facts at the head of its file."""

    points: list[Point]
    facts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Model":
        with _c_model() as model:
            call("model_read", text(path), byref(model))
            points = [Point(p.d, p.time, p.interval, p.repetitions) for p in model.points[: model.count]]
            return cls(points, {os.fsdecode(f.key): os.fsdecode(f.value) for f in model.facts[: model.fact_count]})

    def write(self, path: str | os.PathLike[str]) -> None:
        """The file appears whole or not at all."""
        facts = (_Fact * len(self.facts))(*[_Fact(text(key), text(value)) for key, value in self.facts.items()])
        with _c_model(self.points) as model:
            call("model_write", text(path), byref(_Model(len(facts), facts, model.count, model.points)))


class Curve:
    """A model's time at every size, and the most units that its device holds."""

    def __init__(self, model: Model, fit: Fit = "linear") -> None:
        if fit not in get_args(Fit):
            raise ValueError(f"the fit is {fit!r}; it must be one of {', '.join(get_args(Fit))}")
        self.limit = int(float(model.facts["limit"])) if "limit" in model.facts else _NO_LIMIT
        self._handle = c_void_p()
        with _c_model(model.points) as fitted:
            call("curve_fit", byref(fitted), get_args(Fit).index(fit), byref(self._handle))
        release_with(self._handle, "curve_free")

    def __call__(self, d: float) -> float:
        if not d >= 0:
            raise ValueError(f"the size is {d}; it must be zero or more")
        return float(library().evener_curve_time(self._handle, d))


class Partition(NamedTuple):
    """Each device's units and the longest predicted time. No split is faster than time / (1 + gap)."""

    shares: list[int]
    time: float
    gap: float
    note: str


def algorithms() -> list[str]:
    """The names that partition takes."""
    names = map(library().evener_algorithm_name, itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


def _array(kind: Any, name: str, values: Sequence[int] | None, count: int) -> Any:
    if values is not None and len(values) != count:
        raise ValueError(f"{name} has {len(values)} entries for {count} devices")
    return None if values is None else (kind * count)(*map(int64, values))


def partition(
    units: int,
    devices: Sequence[Model | Curve],
    algorithm: str = "optimal",
    *,
    limits: Sequence[int] | None = None,
    node_of: Sequence[int] | None = None,
    node_limits: Sequence[int] = (),
    manual: Sequence[int] | None = None,
) -> Partition:
    """Shares whole units. limits replaces the models' own; node_limits caps the devices that node_of puts together."""
    curves = [device if isinstance(device, Curve) else Curve(device) for device in devices]
    count, nodes = len(curves), len(node_limits)
    problem = _Problem(
        int64(units),
        count,
        (c_void_p * count)(*(curve._handle for curve in curves)),
        _array(c_int64, "limits", [curve.limit for curve in curves] if limits is None else limits, count),
        nodes,
        _array(c_size_t, "node_of", node_of, count),
        _array(c_int64, "node_limits", node_limits, nodes),
        _array(c_int64, "manual", manual, count),
    )
    shares, outcome = (c_int64 * count)(), _Outcome()
    call("partition", byref(problem), text(algorithm), shares, byref(outcome))
    return Partition(list(shares), outcome.time, outcome.gap, outcome.note.decode())
