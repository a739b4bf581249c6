"""extensions.py LIBRARY BITS FORTRAN C ROUTINE...: calls gemmt and the batches in a BLAS, in four types, and checks them.

FORTRAN and C are the names' patterns, such as scipy_%s_64_; - leaves that language out.
"""

import ctypes
import sys

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.generic]
ROW_MAJOR, NO_TRANS, LOWER = 101, 111, 122
TYPES = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
random = np.random.default_rng(1)


class Blas:
    """Matrices lie by rows for C, and by columns for Fortran."""

    def __init__(self, pattern: str, letter: str) -> None:
        self.library, self.pattern, self.letter = ctypes.CDLL(sys.argv[1]), pattern, letter
        self.in_c, self.type, self.integer = "cblas" in pattern, TYPES[letter], np.dtype(f"int{sys.argv[2]}")

    def stack(self, count: int, rows: int, columns: int) -> Array:
        parts = random.integers(-9, 9, (2, count, rows, columns) if self.in_c else (2, count, columns, rows))
        made = (parts[0] + 1j * parts[1] if self.letter in "cz" else parts[0]).astype(self.type)
        return made if self.in_c else made.swapaxes(1, 2)

    def ld(self, stack: Array) -> int:
        return stack.shape[2 if self.in_c else 1]

    def forms(self, letters: str) -> Array:
        codes = [NO_TRANS + "NT".index(x) for x in letters] if self.in_c else list(letters.encode())
        return np.array(codes, np.int32 if self.in_c else np.uint8)

    def word(self, x: object) -> object:
        if isinstance(x, np.ndarray):
            return x.ctypes
        if isinstance(x, str):
            return {"L": LOWER, "N": NO_TRANS, "T": NO_TRANS + 1}[x] if self.in_c else x.encode()
        if isinstance(x, int):
            return ctypes.c_int64(x) if self.in_c else np.array(x, self.integer).ctypes
        if self.in_c and self.letter in "sd":
            return (ctypes.c_float if self.letter == "s" else ctypes.c_double)(x)
        return np.array(x, self.type).ctypes

    def call(self, routine: str, *arguments: object) -> None:
        words = [ROW_MAJOR] * self.in_c + [self.word(x) for x in arguments]
        self.library[self.pattern % (self.letter + routine)](*words)


def product(alpha: float, a: Array, b: Array, beta: float, c: Array) -> Array:
    """A times B transposed, with no BLAS."""
    return alpha * (a[:, :, None, :] * b[:, None, :, :]).sum(3) + beta * c


def triangle(blas: Blas, routine: str) -> None:
    a, b, c = blas.stack(1, 23, 7), blas.stack(1, 23, 7), blas.stack(1, 23, 23)
    right = np.tril(product(2, a, b, 3, c)) + np.triu(c, 1)
    blas.call(routine, "L", "N", "T", 23, 7, 2.0, a, blas.ld(a), b, blas.ld(b), 3.0, c, 23)
    assert (c == right).all(), (blas.pattern, blas.letter, routine)


def strided(blas: Blas, routine: str) -> None:
    a, b, c = blas.stack(3, 11, 7), blas.stack(3, 5, 7), blas.stack(3, 11, 5)
    right = product(2, a, b, 3, c)
    for count in 3, 0:
        blas.call(routine, "N", "T", 11, 5, 7, 2.0, a, blas.ld(a), 77, b, blas.ld(b), 35, 3.0, c, blas.ld(c), 55, count)
        assert (c == right).all(), (blas.pattern, blas.letter, routine)


def grouped(blas: Blas, routine: str) -> None:
    counts, m, n, k, alpha = [2, 1, 3, 1, 2], [4, 9, 2, 6, 3], [5, 3, 8, 2, 7], [3, 6, 4, 5, 2], [2, 3, 0, 4, 5]
    a, b, c = ([blas.stack(*sizes) for sizes in zip(counts, *sides)] for sides in [(m, k), (n, k), (m, n)])
    right = [product(alpha[g], a[g], b[g], g + 2, c[g]) for g in range(5)]

    def integers(values: list[int]) -> Array:
        return np.array(values, blas.integer)

    def matrices(stacks: list[Array]) -> list[Array]:
        addresses = np.array([one.ctypes.data for stack in stacks for one in stack], np.uintp)
        return [addresses, integers([blas.ld(stack) for stack in stacks])]

    sizes = [blas.forms("N" * 5), blas.forms("T" * 5), integers(m), integers(n), integers(k)]
    operands = [np.array(alpha, blas.type), *matrices(a), *matrices(b), np.arange(2, 7).astype(blas.type), *matrices(c)]
    blas.call(routine, *sizes, *operands, 5, integers(counts))
    assert all((x == y).all() for x, y in zip(c, right)), (blas.pattern, blas.letter, routine)


CHECKS = {"gemmt": triangle, "gemmtr": triangle, "gemm_batch": grouped, "gemm_batch_strided": strided}
for name in sys.argv[5:]:
    for language in sys.argv[3:5]:
        for type_letter in TYPES if language != "-" else "":
            CHECKS[name](Blas(language, type_letter), name)
