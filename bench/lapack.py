"""LAPACK from malloc's memory, on a host with one GPU, and pip's NumPy, SciPy, scikit-learn and PyTorch."""

import json
import sys
from pathlib import Path
from statistics import median

from harness import EVENER, SOURCE, Figures, Result, Row, group, note, once, result, sh, size

ROUTINES = "potrf", "getrf"
PROGRAM = f"{sys.executable} -B {SOURCE}/bench/lapack_programs.py"
OUR_PYTHON = f"PYTHONPATH={SOURCE}/python EVENER_LIBRARY=cpu_config/lib/.libs/libevener.so.0"


def gain(key: str, theirs: float, ours: float) -> tuple[str, float, str]:
    return key, theirs / ours, f"{theirs:.3g} s / {ours:.3g} s"


def factorise(routine: str, n: int, rounds: int, contenders: str, flags: str = "") -> Result:
    return result(f"cpu_config/bench/factorise {flags} -r {rounds} {routine} {size(n)} {contenders}")


@group(
    40,
    **{
        f"{name}_{n}": Row(f"{name}, n = {n}, over PyTorch's copy, cuSOLVER, copy", 2.5)
        for name in ROUTINES
        for n in (8192, 16384)
    },
    upper=Row("potrf, n = 16384, the upper triangle over the lower"),
    memory=Row("Host memory beyond the matrix, with CUDA's libraries", most=1, unit="GiB"),
)
def lapack_16384() -> Figures:
    for n in 8192, 16384:
        torch = result(f"{PROGRAM} pytorch {size(n)}")
        for name in ROUTINES:
            seconds = factorise(name, n, 5, "evener")
            yield gain(f"{name}_{n}", torch[name], seconds["evener"])
    yield "memory", seconds["other_bytes"] / 2**30, "getrf, n = 16384"
    seconds = factorise("potrf", 16384, 3, "evener upper")
    yield gain("upper", seconds["evener"], seconds["upper"])


@group(30, **{name: Row(f"{name}, n = 32768, over cuSOLVER on resident data", 0.75) for name in ROUTINES})
def lapack_32768() -> Figures:
    for name in ROUTINES:
        seconds = factorise(name, 32768, 3, "evener resident")
        yield gain(name, seconds["resident"], seconds["evener"])


@group(
    80,
    **{name: Row(f"{name}, n = 65536, over cuSOLVER on resident data", 0.9) for name in ROUTINES},
    **{
        f"{name}_capped": Row(f"{name}, the same with a quarter of the matrix's bytes on the GPU", 0.7)
        for name in ROUTINES
    },
)
def lapack_65536() -> Figures:
    for name in ROUTINES:
        seconds = factorise(name, 65536, 1, "evener resident capped")
        yield gain(name, seconds["resident"], seconds["evener"])
        yield gain(f"{name}_capped", seconds["resident"], seconds["capped"])


def under_exec(flags: str, work: str) -> Result:
    """The seconds of each whole call, and under "inside" those of each routine of BLAS and LAPACK."""
    whole = result(f"{EVENER} exec {flags} --report report.json -- {PROGRAM} {work}")
    routines = json.loads(Path("report.json").read_text())["routines"]
    return whole | {"inside": {name: row["seconds"] for name, row in routines.items()}}


CALLS = {"solve": (16384, "dgesv"), "inv": (16384, "dgesv"), "cholesky": (16384, "dpotrf"), "eigh": (8192, "dsyevd")}


def numpy_alone(name: str) -> Result:
    found: Result = once(f"numpy_{name}", lambda: under_exec("--gpus none", f"numpy {size(CALLS[name][0])} {name}"))
    return found


def rows_of(name: str) -> dict[str, Row]:
    work = f"`np.linalg.{name}`, n = {CALLS[name][0]}, under `evener exec`"
    return {
        "inside": Row(f"{work}: the gain in LAPACK, once the engine is open", 20),
        "whole": Row("Of the whole call"),
    }


def numpy_gains(name: str) -> Figures:
    n, routine = CALLS[name]
    theirs, ours = numpy_alone(name), under_exec("", f"numpy {size(n)} open {name}")
    yield gain("inside", theirs["inside"][routine], ours["inside"][routine])
    yield gain("whole", theirs[name], ours[name])


@group(55, **rows_of("solve"), first=Row("In LAPACK, as a program's first call, which opens the engine"))
def lapack_solve() -> Figures:
    yield from numpy_gains("solve")
    first = under_exec("", f"numpy {size(16384)} solve")
    yield gain("first", numpy_alone("solve")["inside"]["dgesv"], first["inside"]["dgesv"])


@group(95, **rows_of("inv"))
def lapack_inv() -> Figures:
    return numpy_gains("inv")


@group(65, **rows_of("cholesky"))
def lapack_cholesky() -> Figures:
    return numpy_gains("cholesky")


@group(45, **rows_of("eigh"))
def lapack_eigh() -> Figures:
    return numpy_gains("eigh")


OURS = "solve", "inv", "cholesky"


@group(10, **{name: Row(f"`evener.{name}`, n = 16384, over NumPy's whole call", 20) for name in OURS})
def lapack_python() -> Figures:
    ours = result(f"{OUR_PYTHON} {PROGRAM} evener {size(16384)} {' '.join(OURS)}")
    for name in OURS:
        yield gain(name, numpy_alone(name)[name], ours[name])


@group(
    55,
    inside=Row("scikit-learn's Gaussian process on 20,000 points: the gain in BLAS and LAPACK, opening included", 10),
    whole=Row("The gain of the whole fit"),
)
def lapack_sklearn() -> Figures:
    theirs, ours = (under_exec(flags, f"gaussian_process {size(20000)}") for flags in ("--gpus none", ""))
    if abs(ours["likelihood"] / theirs["likelihood"] - 1) > 1e-8:
        raise ArithmeticError("the two fits differ")
    yield gain("inside", sum(theirs["inside"].values()), sum(ours["inside"].values()))
    yield gain("whole", theirs["fit"], ours["fit"])


KINDS = "random", "ill_conditioned", "covariance"


def error_rows(work: str) -> dict[str, Row]:
    return {kind: Row(f"{work} over OpenBLAS's, n = 4096, {kind.replace('_', '-')}", most=4) for kind in KINDS}


def error_ratios(program: str) -> Figures:
    errors = result(f"{OUR_PYTHON} {PROGRAM} {program} {size(4096)}")
    for kind in KINDS:
        yield kind, [ours / theirs for ours, theirs in errors[kind].values()], ", ".join(errors[kind])


@group(20, **error_rows("LU's backward error"))
def lu_errors() -> Figures:
    return error_ratios("lu_errors")


@group(12, **error_rows("Cholesky's backward error"))
def cholesky_errors() -> Figures:
    return error_ratios("cholesky_errors")


def dropin_cases() -> list[str]:
    sides = 8, 64, 256, 512, 768, 1024, 2048
    cases = [(name, n, 1) for name in ("dpotrf_", "dgetrf_", "dgesv_") for n in sides]
    cases += [(name, n, n) for name in ("dposv_", "dpotri_", "dgetri_", "dsyevd_", "dgetrs_") for n in (64, 384, 1024)]
    cases += [("dpotrs_", 8192, 1), ("dgetrs_", 4096, 16)]
    # The first is large, so that the engine is open for all.
    return ["dgetrf_:1024:1", *(f"{name}:{max(size(n), 8)}:{max(size(nrhs), 1)}" for name, n, nrhs in cases)]


@group(
    30,
    least=Row("The drop-in over the program's OpenBLAS: the worst call of 1 µs or more", 0.95),
    tiny=Row("The most that it adds to a shorter call", most=50, unit="ns"),
)
def lapack_dropin() -> Figures:
    cases = dropin_cases()
    sh(f"{EVENER} exec -- true")
    command = f"cpu_config/bench/dropin_lapack cpu_config/lib/.libs/libevener_blas.so.0 0.25 {' '.join(cases)}"
    ratios, extras = {}, [0.0]
    for case, line in list(zip(cases, sh(command, quiet=True).splitlines(), strict=True))[1:]:
        own, ratio, extra = (median(x) for x in zip(*((a, a / b, b - a) for a, b in json.loads(line)), strict=True))
        note(f"{case}: {1e6 * own:.3f} µs, ratio {ratio:.3f}, {1e9 * extra:+.0f} ns")
        if own < 1e-6:
            extras.append(1e9 * extra)
        else:
            ratios[case] = ratio
    yield "least", min(ratios.values()), f"of {len(ratios)} shapes"
    yield "tiny", max(extras), f"of {len(extras) - 1} shapes"
