"""evener.matmul against NumPy. The entries are small whole numbers, so products are exact."""

import copy
import gc
import itertools
import os
import sys
import threading
import tracemalloc
import unittest
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from unittest import mock

import evener
import numpy as np
from evener._library import call
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

Array = NDArray[Any]
random = np.random.default_rng(1)


def whole(shape: tuple[int, ...], dtype: str = "d") -> Array:
    real, imaginary = random.integers(-9, 9, (2, *shape))
    return np.array(real + 1j * imaginary if dtype in "FD" else real, dtype)


def in_place_layouts(x: Array) -> Iterator[Array]:
    padded = np.pad(x, 2)
    inner = (slice(2, -2),) * x.ndim
    yield from (x.copy(), x.copy("F"), padded[inner], padded.copy("F")[inner], np.repeat(x, 2, 0)[::2])


def layouts(x: Array) -> Iterator[Array]:
    unaligned = np.zeros(x.nbytes + 1, "B")[1:].view(x.dtype).reshape(x.shape)
    unaligned[...] = x
    yield from in_place_layouts(x)
    yield from (np.repeat(x, 2, -1)[..., ::2], x[::-1].copy()[::-1], unaligned, x.astype(x.dtype.newbyteorder()))


class Matmul(unittest.TestCase):
    def agrees(self, a: Any, b: Any) -> None:
        got, right = evener.matmul(a, b), np.matmul(a, b)
        self.assertEqual((type(got), got.dtype, got.shape), (type(right), right.dtype, right.shape))
        assert_array_equal(got, right)

    def test_shapes_and_types(self) -> None:
        for dtype, m, n, k in itertools.product("fdFD", [(), (0,), (1,), (5,)], [(), (0,), (1,), (4,)], [0, 1, 3]):
            self.agrees(whole((*m, k), dtype), whole((k, *n), dtype))

    def test_promotion(self) -> None:
        for first, second in itertools.product("?bilefdgFD", repeat=2):
            self.agrees(whole((2, 3), first), whole((3, 2), second))
        self.agrees([[1.0, 2.0]], [3, 4])
        self.agrees(whole((2, 3, 4)), whole((4, 5)))
        self.agrees(np.broadcast_to(whole((3,)), (4, 3)), np.broadcast_to(2.0, (3, 5)))

    def test_layouts(self) -> None:
        for dtype, m, n in ("d", (5,), (4,)), ("F", (5,), (4,)), ("d", (), (4,)), ("d", (5,), ()):
            x, y = whole((*m, 3), dtype), whole((3, *n), dtype)
            for a, b in itertools.product(layouts(x), layouts(y)):
                for out in layouts(np.full(m + n, np.nan, dtype)):
                    self.assertIs(evener.matmul(a, b, out), out)
                    assert_array_equal(out, x @ y)

    def calls_in(self, a: Array, b: Array) -> list[str]:
        with mock.patch("evener._products.call", wraps=call) as spy:
            self.agrees(a, b)
        return [made.args[0] for made in spy.call_args_list]

    def test_stacks_are_broadcast(self) -> None:
        stacks = [(), (1,), (3,), (2, 1), (2, 3)]
        for dtype, first, second in itertools.product("dF", stacks, stacks):
            a, b = whole((*first, 17, 18), dtype), whole((*second, 18, 19), dtype)
            self.assertEqual(self.calls_in(a, b)[0][1:], "gemm_batch" if first or second else "gemm")
        self.agrees(whole((0, 20, 20)), whole((20, 20)))
        self.assertRaises(ValueError, evener.matmul, whole((2, 20, 20)), whole((3, 20, 20)))

    def test_stacks_in_any_layout(self) -> None:
        x, y = whole((3, 17, 18)), whole((3, 18, 19))
        for a, b in zip(layouts(x), layouts(y.swapaxes(1, 2).copy()), strict=True):
            for out in layouts(np.full((3, 17, 19), np.nan)):
                assert_array_equal(evener.matmul(a, b.swapaxes(1, 2), out), x @ y)
        square = whole((3, 20, 20))
        right = square @ square[::-1]
        assert_array_equal(evener.matmul(square, square[::-1], square), right)

    def test_a_times_its_transpose_is_syrk(self) -> None:
        for dtype, shape in itertools.product("fdFD", [(5, 3), (3, 0), (70, 40), (300, 7)]):
            for a in layouts(whole(shape, dtype)):
                self.assertEqual({name[1:] for name in self.calls_in(a, a.T) + self.calls_in(a.T, a)} - {"syrk"}, set())
        a = whole((6, 6))
        self.assertEqual(self.calls_in(a, a.T), ["dsyrk"])
        self.assertEqual(self.calls_in(a, a) + self.calls_in(a[:4], a[:5].T), ["dgemm"] * 2)

    def test_vectors_and_tiny_stacks_are_left_to_numpy(self) -> None:
        for first, second in ((9, 9), (9,)), ((9,), (2, 9, 9)), ((1, 9), (9, 9)), ((9, 9), (9, 1)), ((5, 3, 3), (3, 3)):
            self.assertEqual(self.calls_in(whole(first), whole(second)), [])

    def test_no_copies(self) -> None:
        x = whole((100, 100))
        blocks = np.hstack([x, x, x])
        cases = [*zip(in_place_layouts(x), in_place_layouts(x.T), in_place_layouts(x), strict=True)]
        cases += [(x, x.T, x.copy("F")), (blocks[:, :100], blocks[:, 100:200], blocks[:, 200:])]
        for a, b, out in cases:
            tracemalloc.start()
            evener.matmul(a, b, out)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            self.assertLess(peak, x.nbytes / 2)
            assert_array_equal(out, a @ b)

    def test_out_overlaps_an_input(self) -> None:
        for shift, transposed in itertools.product([0, 1, 39], [False, True]):
            store = whole((80, 40))
            a, out = store[:40], store[shift : shift + 40]
            right = a @ a
            assert_array_equal(evener.matmul(a, a, out.T if transposed else out), right)

    def test_out_of_another_type_or_no_dimensions(self) -> None:
        a = whole((3, 3))
        for dtype in "fD":
            assert_array_equal(evener.matmul(a, a, np.empty((3, 3), dtype)), a @ a)
        assert_array_equal(evener.matmul(a[0], a[1], np.empty(())), a[0] @ a[1])

    def test_masks_are_kept(self) -> None:
        plain = whole((3, 3))
        masked = np.ma.array(plain, mask=np.eye(3))
        for a, b in (masked, plain), (plain, masked), (masked, masked):
            self.agrees(a, b)
            assert_array_equal(evener.matmul(a, b).mask, np.eye(3))
        got, right = masked.copy(), masked.copy()
        self.assertIs(evener.matmul(plain, plain, got), got)
        assert_array_equal(got.mask, np.matmul(plain, plain, out=right).mask)
        assert_array_equal(got.data, right.data)

    def test_large_integers_are_exact(self) -> None:
        x = 10**9 + 7
        self.assertEqual(evener.matmul([x, x + 1], [x, 1 - x]), 1)

    def test_nan_propagates(self) -> None:
        assert_array_equal(evener.matmul(np.array([[np.nan, 1], [1, 1]]), np.ones((2, 2))), [[np.nan, np.nan], [2, 2]])

    def test_refusals(self) -> None:
        a = whole((2, 2))
        self.assertRaisesRegex(ValueError, r"\(2, 2\) and \(3,\)", evener.matmul, a, np.ones(3))
        self.assertRaises(ValueError, evener.matmul, a, 2.0)
        self.assertRaisesRegex(ValueError, "shape", evener.matmul, a, a, np.empty((2, 3)))
        self.assertRaisesRegex(ValueError, "read-only", evener.matmul, a, a, np.broadcast_to(a, a.shape))
        self.assertRaisesRegex(TypeError, "int64", evener.matmul, a, a, np.empty((2, 2), "int64"))
        self.assertRaisesRegex(TypeError, "list", evener.matmul, a, a, [])

    def test_threads_and_fork(self) -> None:
        with ThreadPoolExecutor(4) as pool:
            cases = [whole((side, side)) for side in range(20, 40)]
            list(pool.map(self.agrees, cases, cases))
        if (child := os.fork()) == 0:
            os._exit(0 if (evener.matmul(np.eye(2), np.full((2, 2), 6.0)) == 6).all() else 1)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_other_threads_run_meanwhile(self) -> None:
        a, out, ready, seen = np.ones((200, 200)), np.empty((200, 200)), threading.Event(), threading.Event()

        def watch() -> None:
            ready.wait()
            seen.set()

        evener.matmul(a, a, out)
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        threading.Thread(target=watch).start()
        ready.set()
        for _ in itertools.takewhile(lambda _: not seen.is_set(), range(1000)):
            evener.matmul(a, a, out)
        self.assertTrue(seen.is_set())


class Report(unittest.TestCase):
    def test_it_tells_what_a_gpu_did_and_why_not(self) -> None:
        a = whole((20, 20))
        for options, offloaded, reason in (
            ("gpus=none", 0, "there is no GPU"),
            ("backend=simulated,gpus=0", 0, "the GPUs would be no faster"),
            ("backend=simulated,gpus=0,offload=always,measure=no", 1, None),
        ):
            engine = evener.Engine(options)
            self.assertEqual(engine.report(), {"routines": {}})
            for first, second in (a, a), (a, a), (a, a.T), (np.stack([a, a]).astype("F"), a.astype("f")):
                engine.matmul(first, second)
            routines = engine.report()["routines"]
            found = {name: (row["calls"], row["offloaded"], row.get("reason")) for name, row in routines.items()}
            calls = {"dgemm": 2, "dsyrk": 1, "cgemm_batch": 1}
            self.assertEqual(found, {name: (count, count * offloaded, reason) for name, count in calls.items()})
            self.assertGreater(routines["dgemm"]["seconds"], 0)

    def test_a_long_stack_of_tiny_products_stays_on_the_cpu(self) -> None:
        engine, a = evener.Engine("backend=simulated"), whole((5000, 16, 16))
        assert_array_equal(engine.matmul(a, a), a @ a)
        self.assertEqual(engine.report()["routines"]["dgemm_batch"]["offloaded"], 0)


class FailingGpu(unittest.TestCase):
    def test_products_are_right_and_one_warns(self) -> None:
        for operation, pinned in itertools.product(["1", "3", "9"], [False, True]):
            with mock.patch.dict(os.environ, EVENER_SIMULATED_FAULT=operation):
                engine = evener.Engine("backend=simulated,gpus=0,offload=always,measure=no")
                out = engine.empty((150, 140)) if pinned else None
                with warnings.catch_warnings(record=True) as heard:
                    warnings.simplefilter("always")
                    for _ in range(5):
                        a, b = whole((150, 130)), whole((130, 140))
                        assert_array_equal(engine.matmul(a, b, out), a @ b)
            self.assertEqual([(w.category, w.filename) for w in heard], [(RuntimeWarning, __file__)])
            self.assertIn("GPU 0", str(heard[0].message))


class Empty(unittest.TestCase):
    def test_it_is_an_ordinary_array(self) -> None:
        a, out = evener.empty((3, 4), "F", "F"), evener.empty((3, 3), "F")
        a[...] = whole((3, 4), "F")
        self.assertTrue(a.flags.f_contiguous and out.flags.c_contiguous)
        assert_array_equal(evener.matmul(a, a.T, out), a @ a.T)
        self.assertEqual([evener.empty(shape).shape for shape in (0, (), (2, 0))], [(0,), (), (2, 0)])

    def test_a_copy_outlives_its_engine(self) -> None:
        engine, a = copy.copy(evener.Engine(os.environ["EVENER_OPTIONS"])), whole((3, 3))
        gc.collect()
        assert_array_equal(engine.matmul(a, a), a @ a)

    def test_a_view_keeps_the_memory_and_the_engine(self) -> None:
        view = evener.Engine(os.environ["EVENER_OPTIONS"]).empty(1 << 20)[5:]
        gc.collect()
        view[:] = 1
        self.assertEqual(view.sum(), len(view))

    def test_refusals(self) -> None:
        self.assertRaises(ValueError, evener.empty, (-1, -1))
        self.assertRaises(ValueError, evener.empty, 3, object)
        self.assertRaises(MemoryError, evener.empty, 1 << 58)
        self.assertRaises(OverflowError, evener.empty, (1 << 40, 1 << 40))


if __name__ == "__main__":
    unittest.main()
