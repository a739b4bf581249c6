"""Models and partitioning, on devices whose best split is plain."""

import copy
import tempfile
import unittest
from pathlib import Path

from evener import Curve, Model, Point, algorithms, partition

SLOW, FAST = Model([Point(100, 100)]), Model([Point(300, 100)])


class Models(unittest.TestCase):
    def test_a_file_survives_reading_and_writing(self) -> None:
        model = Model.read(Path(__file__).parent.parent / "data/version1.model")
        self.assertEqual((model.points[1], model.facts["k"]), (Point(16, 1, 0.02, 7), "64"))
        with tempfile.TemporaryDirectory() as folder:
            model.write(f"{folder}/copy.model")
            self.assertEqual(Model.read(f"{folder}/copy.model"), model)

    def test_curves(self) -> None:
        model = Model([Point(20, 4), Point(10, 1)])
        self.assertEqual([Curve(model)(d) for d in (0, 10, 20, 40)], [0, 1, 4, 8])
        self.assertAlmostEqual(Curve(model, "constant")(10) * 2, Curve(model, "constant")(20))

    def test_a_copy_outlives_its_curve(self) -> None:
        curve = copy.copy(Curve(SLOW))
        others = [Curve(FAST) for _ in range(9)]
        self.assertEqual((curve(100), others[0](300)), (100, 100))

    def test_shares_follow_speeds(self) -> None:
        self.assertEqual(algorithms(), ["even", "constant", "geometric", "multiroot", "manual", "optimal"])
        for algorithm in "constant", "geometric", "multiroot", "optimal":
            found = partition(100, [SLOW, Curve(FAST)], algorithm)
            self.assertEqual(found.shares, [25, 75])
            self.assertAlmostEqual(found.time, 25)
        self.assertAlmostEqual(partition(100, [SLOW, FAST], "manual", manual=[60, 40]).time, 60)

    def test_limits(self) -> None:
        self.assertEqual(partition(100, [SLOW, FAST], limits=[100, 10]).shares, [90, 10])
        self.assertEqual(partition(100, [SLOW, Model(FAST.points, {"limit": "20"})]).shares, [80, 20])
        self.assertEqual(partition(100, [SLOW, FAST], node_of=[1, 0], node_limits=[30, 100]).shares, [70, 30])

    def test_refusals(self) -> None:
        self.assertRaisesRegex(OSError, "missing.model", Model.read, "missing.model")
        self.assertRaisesRegex(ValueError, "null", Model.read, "a\0b")
        self.assertRaisesRegex(ValueError, "positive", Curve, Model([Point(1, -1)]))
        self.assertRaisesRegex(ValueError, "akima", Curve, SLOW, "cubic")
        self.assertRaisesRegex(ValueError, "zero or more", Curve(SLOW), -1)
        self.assertRaisesRegex(ValueError, "unknown algorithm", partition, 1, [SLOW], "best")
        self.assertRaisesRegex(ValueError, "devices", partition, 1, [])
        self.assertRaisesRegex(ValueError, "1 entries for 2", partition, 1, [SLOW, FAST], limits=[1])
        self.assertRaisesRegex(MemoryError, "do not fit", partition, 9, [SLOW], limits=[8])
        self.assertRaises(OverflowError, partition, 2**64 + 5, [SLOW])


if __name__ == "__main__":
    unittest.main()
