"""Matrix products on all of a machine's CPUs and GPUs; performance models and partitioning."""

from ._gemm import Engine, Tally, empty, matmul, report, tally
from ._models import Curve, Model, Partition, Point, algorithms, partition

__version__ = "1.0.0"

__all__ = [
    "Curve",
    "Engine",
    "Model",
    "Partition",
    "Point",
    "Tally",
    "algorithms",
    "empty",
    "matmul",
    "partition",
    "report",
    "tally",
]
