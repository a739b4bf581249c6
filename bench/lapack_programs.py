"""lapack_programs.py PROGRAM N [CALL...]: the programs that bench/lapack.py times. Each prints one JSON object."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def timed(work: Callable[[], object]) -> float:
    """The result is freed afterwards."""
    start = time.perf_counter()
    kept = work()
    seconds = time.perf_counter() - start
    del kept
    return seconds


def random_matrix(n: int) -> Array:
    """Either of its triangles is that of a positive definite matrix."""
    a = np.empty((n, n))

    def fill(first: int) -> None:
        a[first : first + 256] = np.random.default_rng(first).uniform(-1, 1, a[first : first + 256].shape)

    with ThreadPoolExecutor() as threads:
        list(threads.map(fill, range(0, n, 256)))
    a.flat[:: n + 1] = 2 * np.sqrt(n)
    return a


def call_of(module: Any, name: str, a: Array) -> Callable[[], object]:
    """An LU gets its rows in another order, so that it has to pivot."""
    if name in ("solve", "inv"):
        a = np.roll(a, len(a) // 3, 0)
    return partial(getattr(module, name), a, *[np.ones(len(a))] * (name == "solve"))


def pytorch(n: int) -> dict[str, Any]:
    torch = importlib.import_module("torch")
    out = torch.zeros(n, n, dtype=torch.float64).T
    a = torch.from_numpy(random_matrix(n)).T
    general = torch.rand(n, n, dtype=torch.float64, device="cuda").cpu().T
    calls = {
        "potrf": lambda: out.copy_(torch.linalg.cholesky_ex(a.cuda())[0]),
        "getrf": lambda: out.copy_(torch.linalg.lu_factor_ex(general.cuda())[0]),
    }
    return {name: median([timed(call) for _ in range(4)][1:]) for name, call in calls.items()}


def numpy(n: int, *names: str) -> dict[str, Any]:
    """`open` is a call of another routine, and then a pause in which the drop-in opens its engine."""
    if "open" in names:
        importlib.import_module("scipy.linalg.lapack").dposv(np.eye(1024), np.ones(1024))
    start, a = time.monotonic(), random_matrix(n)
    calls = {name: call_of(np.linalg, name, a) for name in names if name != "open"}
    time.sleep(max(start + 3.5 * ("open" in names) - time.monotonic(), 0))
    return {name: timed(call) for name, call in calls.items()}


def evener(n: int, *names: str) -> dict[str, Any]:
    module, a = importlib.import_module("evener"), random_matrix(n)
    calls = ((name, call_of(module, name, a)) for name in names)
    return {name: median([timed(call) for _ in range(4)][1:]) for name, call in calls}


def gaussian_process(n: int) -> dict[str, Any]:
    """With the kernel's parameters given, as a search for them would take the cores many minutes."""
    module, random = importlib.import_module("sklearn.gaussian_process"), np.random.default_rng(1)
    points = random.uniform(0, 10, (n, 3))
    values = np.sin(points).sum(1) + random.normal(0, 0.1, n)
    model = module.GaussianProcessRegressor(module.kernels.RBF(), alpha=0.01, optimizer=None)
    return {"fit": timed(lambda: model.fit(points, values)), "likelihood": model.log_marginal_likelihood_value_}


def hard_matrices(n: int) -> dict[str, tuple[Array, Array]]:
    """Of each kind, one for LU and one that is positive definite."""
    random = np.random.default_rng(1)
    general = random.normal(size=(n, n))
    q, points = np.linalg.qr(general)[0], random.uniform(0, 10, (n, 2))
    graded = q * np.geomspace(1, 1e-12, n)
    covariance = np.exp(-((points[:, None] - points) ** 2).sum(2) / 2) + 1e-8 * np.eye(n)
    return {
        "random": (general, general @ general.T / n + np.eye(n)),
        "ill_conditioned": (graded @ q[random.permutation(n)].T, graded @ q.T),
        "covariance": (covariance, covariance),
    }


def ours_and_numpys() -> tuple[Any, Any]:
    return importlib.import_module("evener").Engine("offload=always,gpus=0,arithmetic=native"), np.linalg


def lu_errors(n: int) -> dict[str, Any]:
    """For each kind of matrix and each call, our backward error and NumPy's, in Frobenius norms."""
    both, b, norm = ours_and_numpys(), np.random.default_rng(2).normal(size=(n, 8)), np.linalg.norm

    def error(a: Array, x: Array, wanted: Array) -> float:
        return float(norm(a @ x - wanted) / (norm(a) * norm(x)))

    return {
        kind: {
            "solve": [error(a, linalg.solve(a, b), b) for linalg in both],
            "inv": [error(a, linalg.inv(a), np.eye(n)) for linalg in both],
        }
        for kind, (a, _) in hard_matrices(n).items()
    }


def cholesky_errors(n: int) -> dict[str, Any]:
    """The same, on a sample of rows and columns in long double. In double, OpenBLAS's product of the factors would round
    just as its factorisation did, and hide that error."""
    both, sample = ours_and_numpys(), np.arange(0, n, max(n // 200, 1))

    def error(a: Array, factor: Array) -> float:
        rows, wanted = factor[sample].astype(np.longdouble), a[np.ix_(sample, sample)]
        return float(np.linalg.norm(np.tril(rows @ rows.T - wanted)) / np.linalg.norm(wanted))

    return {
        kind: {"cholesky": [error(a, linalg.cholesky(a)) for linalg in both]}
        for kind, (_, a) in hard_matrices(n).items()
    }


if __name__ == "__main__":
    programs: list[Callable[..., dict[str, Any]]] = [pytorch, numpy, evener, gaussian_process]
    programs += [lu_errors, cholesky_errors]
    program = next(each for each in programs if each.__name__ == sys.argv[1])
    print(json.dumps(program(int(sys.argv[2]), *sys.argv[3:])))
