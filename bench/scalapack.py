"""The drop-in ScaLAPACK, on a host with one GPU and 16 cores."""

import json
import re
from statistics import mean

from harness import CORES, Figures, Result, Row, group, launch, race, ratio, sh, size, write_rankfile

CPUS = "gpus=none,offload=always"
NATIVE = "arithmetic=native"
REPEATS = 5


def preloading(options: str) -> str:
    library = "cuda_config/lib/.libs/libevener_scalapack.so"
    return f"LD_PRELOAD={library} EVENER_VERBOSE=2 EVENER_OPTIONS={options}"


def sides(*full: int) -> str:
    return " ".join(str(size(side)) for side in full)


def runs_in(output: str) -> list[Result]:
    return [json.loads(run) for run in re.findall(r"\{[^}]*\}", output)]


def speeds_in(output: str) -> list[float]:
    return [run["gflops"] for run in runs_in(output)]


def pblas(ranks: int, flags: str, options: str | None = None, block: int = 256) -> tuple[float, str]:
    """GFLOP/s on the squarest grid over 16 cores, with the drop-in if there are options. Also gives what that said."""
    threads = 16 // ranks
    variables = f"OPENBLAS_NUM_THREADS={threads} {'' if options is None else preloading(options)}"
    write_rankfile([threads] * ranks)
    command = f"env {variables} cpu_config/bench/pdgemm --rows {int(ranks**0.5)} --block {size(block)} {flags}"
    output = launch([command] * ranks, "2>&1")
    return speeds_in(output)[-1], output


def on_the_gpu(flags: str, repeats: int, options: str = NATIVE) -> float:
    """TFLOP/s. The first call opens the engines, measures and pins the buffers. The log has each rank's phases."""
    ours, said = pblas(4, f"--whole-start --repeat {repeats} {flags}", options)
    if said.count(": offloaded: ") != 4 * (1 + repeats):
        raise ValueError("not every call was offloaded")
    return ours / 1e3


@group(55, scalapack=Row("`pdgemm` at n = 16384 with 4 ranks on the GPU, over ScaLAPACK on a 4 × 4 grid", 25))
def pdgemm_gpu() -> Figures:
    yield ratio("scalapack", on_the_gpu(sides(16384), REPEATS), pblas(16, sides(16384))[0] / 1e3)


@group(
    25,
    resident=Row("The same, over resident cuBLAS", 0.55),
    turns=Row("The same, over itself with `keep=c`, where the ranks take turns on the GPU"),
)
def pdgemm_16384() -> Figures:
    ours = on_the_gpu(sides(16384), REPEATS)
    yield ratio("resident", ours, race("-r 2", 16384, 16384, 16384, "resident")["resident"])
    yield ratio("turns", ours, on_the_gpu(sides(16384), REPEATS, f"{NATIVE},keep=c"))


@group(
    60,
    resident=Row("n = 32768, over resident cuBLAS", 0.8),
    default=Row("The same in the default arithmetic"),
    turns=Row("The first, over itself with `keep=c`"),
)
def pdgemm_32768() -> Figures:
    resident = race("-r 1", 32768, 32768, 32768, "resident")["resident"]
    ours = on_the_gpu(sides(32768), 3)
    yield ratio("resident", ours, resident)
    yield ratio("default", on_the_gpu(sides(32768), 3, ""), resident)
    yield ratio("turns", ours, on_the_gpu(sides(32768), 3, f"{NATIVE},keep=c"))


@group(50, **{name: Row(f"`pd{name}` at n = 12288, over ScaLAPACK likewise") for name in ("syrk", "trsm", "potrf")})
def pblas_gpu() -> Figures:
    """Of potrf's calls, the drop-in takes those that gain."""
    for name in "syrk", "trsm", "potrf":
        flags = f"--routine {name} {sides(12288)}"
        ours = pblas(4, f"--whole-start --repeat 3 {flags}", NATIVE)[0]
        yield ratio(name, ours, pblas(16, flags)[0], "GFLOP/s")


# The first is long enough for the drop-in to open the engines, which it then asks about the others.
RACED = [(n, n, n) for n in (8192, 4096, 2048, 1024, 256, 32)] + [
    (8192, 8192, 128),
    (8192, 128, 8192),
    (256, 256, 200000),
]


def against_own(ranks: int, options: str, repeats: int) -> Figures:
    flags = f"--race --whole-start --repeat {repeats} {' '.join(sides(*shape) for shape in RACED)}"
    ratios = [run["gflops"] / run["own_gflops"] for run in runs_in(pblas(ranks, flags, options)[1])]
    yield "scalapack", ratios, ", ".join(f"{each:.2f}" for each in ratios)


@group(65, scalapack=Row("`pdgemm` of nine shapes on 16 equal CPU ranks, over ScaLAPACK", 0.97))
def pdgemm_equal() -> Figures:
    return against_own(16, "gpus=none", 5)


@group(50, scalapack=Row("The same on 4 ranks that share the GPU, with the default settings", 0.97))
def pdgemm_shapes() -> Figures:
    return against_own(4, "", 3)


def sum_of_speeds() -> float:
    """Each core multiplies a sixteenth of k in a job of its own, all at once."""
    command = f"env OPENBLAS_NUM_THREADS=1 {preloading(CPUS)} cpu_config/bench/pdgemm -w -b 128 -r 3"
    jobs = [f"taskset -c {core % CORES} {command} {sides(1000, 1000, 25000)} &" for core in range(16)]
    speeds = speeds_in(sh(f"({' '.join(jobs)} wait) 2>&1", quiet=True))
    if len(speeds) != 16:
        raise ValueError("a job failed")
    return sum(speeds)


@group(
    45,
    plain=Row("1000 × 1000 × 400,000 on 16 CPU ranks, over ScaLAPACK", 1.3),
    transposed=Row("The same with A transposed", 1.3),
    sum=Row("The two, over the sum of the ranks' speeds", 0.85),
)
def long_k() -> Figures:
    ours = []
    for key, flag in ("plain", ""), ("transposed", "--transposed"):
        flags = f"{flag} {sides(1000, 1000, 400000)}"
        ours.append(pblas(16, f"--whole-start --repeat 2 {flags}", CPUS, 128)[0])
        yield ratio(key, ours[-1], pblas(16, flags, block=128)[0], "GFLOP/s")
    total = sum_of_speeds()
    yield "sum", [speed / total for speed in ours], f"of {total:.4g} GFLOP/s"


SHAPES = {
    "square": ("", (3000, 3000, 3000)),
    "thin": ("", (5000, 5000, 256)),
    "deep": ("", (500, 500, 100000)),
    "transposed": ("--transposed", (500, 500, 100000)),
}


@group(
    15,
    square=Row("The mean that 8 ranks send, shared memory included: 3000 × 3000 × 3000", most=36, unit="MB"),
    thin=Row("5000 × 5000 × 256", most=5.12, unit="MB"),
    deep=Row("500 × 500 × 100,000", most=89, unit="MB"),
    transposed=Row("The same with A transposed", most=89, unit="MB"),
)
def pdgemm_bytes() -> Figures:
    for key, (flag, full) in SHAPES.items():
        said = pblas(8, f"--whole-start {flag} {sides(*full)}", CPUS, 128)[1]
        kept = set(re.findall(r"keep=\w+", said))
        yield key, mean(map(int, re.findall(r"bytes_moved=(\d+)", said))) / 1e6, ", ".join(f"`{way}`" for way in kept)
