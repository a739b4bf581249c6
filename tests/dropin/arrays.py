"""Level 3 through NumPy and SciPy, on integers, so that any order of adding prints the same."""

import numpy as np
from scipy.linalg import get_blas_funcs

x = np.random.default_rng(1).integers(-9, 9, (4, 30, 30))
for a, b in [x[:2].astype(t) for t in "fd"] + [(x[:2] + 1j * x[2:]).astype(t) for t in "FD"]:
    gemm, symm, trmm, trsm = get_blas_funcs(["gemm", "symm", "trmm", "trsm"], [a])
    small = np.sign(a.real[:9, :9]).astype(a.dtype)
    results = [a[:20] @ b.T, np.dot(a[:, :7].T, b), a.T @ a, gemm(2, a, b), symm(2, a, b, side=1), trmm(2, a, b)]
    print([(result + 0).tolist() for result in [*results, trsm(2, small, b[:9], lower=1, diag=1)]])
print(np.allclose(np.linalg.inv(x[0]) @ x[0], np.eye(30)))
