"""The balanced multiply on a host with one GPU."""

import shlex
import time
from pathlib import Path
from statistics import median

from harness import (
    CORES,
    EVENER,
    LIBRARY,
    PARTITIONER,
    SOURCE,
    Figures,
    Result,
    Row,
    build_models,
    busy_speed,
    enter,
    first_rank_alone,
    group,
    multiply,
    once,
    partition,
    race,
    ratio,
    result,
    sh,
    size,
    timed,
)


def against_peers(n: int) -> Figures:
    # Whatever starts right after cuBLASXt loses about 10 ms, so every contender gets a pause.
    speeds = race("--pinned --pause 0.15 -r 8", n, n, n, "evener resident copy_multiply_copy cublasxt")
    yield ratio("peer", speeds["evener"], max(speeds["cublasxt"], speeds["copy_multiply_copy"]))
    yield ratio("resident", speeds["evener"], speeds["resident"])


@group(12, peer=Row("n = 8192, over the peer", 1.4))
def peers_8192() -> Figures:
    yield next(against_peers(8192))


@group(25, peer=Row("n = 16384, over the peer", 1.25), resident=Row("n = 16384, over resident", 0.92))
def peers_16384() -> Figures:
    return against_peers(16384)


def sustained() -> Result:
    """TFLOP/s of Evener and of resident cuBLAS at n = 32768 with no pause, so on a hot card."""
    speeds: Result = once("sustained", lambda: race("--pinned -r 4", 32768, 32768, 32768, "evener resident"))
    return speeds


@group(25, resident=Row("n = 32768, over resident, with no pause", 0.98))
def resident_32768() -> Figures:
    yield ratio("resident", sustained()["evener"], sustained()["resident"])


def available_memory() -> int:
    lines = Path("/proc/meminfo").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith("MemAvailable"))


def typed_models() -> float:
    """Enters the folder of examples/hybrid's commands, and partitions as they do. Gives the builder's seconds."""

    def build() -> float:
        sh(f"K={size(640)} {shlex.quote(str(SOURCE))}/examples/hybrid/write-files")
        return timed("mpirun -rf rankfile -app appfile_fpm")

    enter("typed")
    seconds: float = once("typed-models", build)
    sh(f"{PARTITIONER} -l {LIBRARY} -D10000 -o N=100 -m machinefile")
    return seconds


def typed_run() -> Result:
    def run() -> Result:
        free, start = [available_memory()], time.monotonic()
        table = sh("mpirun -rf rankfile -app appfile_mxm", lambda: free.append(available_memory()))
        wall, seconds = time.monotonic() - start, float(table.partition("Time = ")[2].split()[0])
        if "Result = PASS" not in table:
            raise ValueError("the product was not checked")
        return {
            "wall": wall,
            "seconds": seconds,
            "speed": 2e-12 * size(64000) ** 3 / seconds,
            "peak": free[0] - min(free),
        }

    found: Result = once("typed-run", run)
    return found


def predictions(runs: list[Result], cpus: bool) -> list[float]:
    parts = [part for run in runs for part in run["parts"] if part["planned"] > 0]
    return [part["predicted"] / part["seconds"] for part in parts if part["device"].startswith("CPU") == cpus]


@group(
    105,
    builder=Row("n = 64000 on 1 GPU rank and 15 CPU ranks: the builder", most=120, unit="s"),
    memory=Row("Peak host memory over the three matrices", most=1.15),
    whole=Row("The whole `mpirun` over the multiply", most=3),
    resident=Row("Over sustained resident", 0.97),
)
def typed() -> Figures:
    yield "builder", typed_models(), ""
    run = typed_run()
    yield ratio("memory", run["peak"] / 1e9, 24e-9 * size(64000) ** 2, "GB")
    yield ratio("whole", run["wall"], run["seconds"], "s")
    yield ratio("resident", run["speed"], sustained()["resident"])


@group(105, resident=Row("The same in native arithmetic, with the GPU capped at 8 GiB", 0.92))
def typed_capped() -> Figures:
    typed_models()
    yield ratio("resident", multiply("-o mem=8G,arithmetic=native")["gflops"] / 1e3, sustained()["resident"])


@group(
    105,
    alone=Row("n = 64000, all devices over the GPU alone", 0.97),
    gpu=Row("Predicted over measured on the GPU, static", 0.9, 1.1),
)
def typed_alone() -> Figures:
    typed_models()
    both = typed_run()["speed"]
    first_rank_alone(64000)
    alone = multiply("--static")
    yield ratio("alone", both, alone["gflops"] / 1e3)
    yield "gpu", predictions([alone], cpus=False), ""


def measured_node() -> float:
    """Enters the folder that a first `evener run` leaves, and gives its seconds."""
    enter("first_run")
    seconds: float = once("first-run", lambda: timed(f'XDG_CACHE_HOME="$PWD" {EVENER} run -n {size(2048)} --keep .'))
    return seconds


@group(22, seconds=Row("The first `evener run`, with its measuring", most=30, unit="s"))
def first_run() -> Figures:
    yield "seconds", measured_node(), ""


@group(70, alone=Row("All devices over the GPU alone, n = 2048 to 32768", 0.97))
def together() -> Figures:
    measured_node()
    gains, shares = [], []
    for n, repeats in (2048, 101), (4096, 61), (8192, 21), (16384, 7), (32768, 2):
        shares.append(1 - partition(n)["parts"][0]["share"])
        both = median(multiply(f"--repeat {repeats}")["runs"])
        first_rank_alone(n)
        gains.append(median(multiply(f"--repeat {repeats}")["runs"]) / both)
    yield "alone", gains, f"up to {max(shares):.1%} planned for the CPUs"


@group(
    38,
    gpu=Row("Predicted over measured on the GPU, n = 16384 and 32768, static", 0.9, 1.1),
    cpus=Row("The same on the CPUs, with `geometric`, which leaves none idle", 0.95, 1.05),
)
def prediction() -> Figures:
    measured_node()
    runs = []
    for n, repeats in (16384, 7), (32768, 3):
        partition(n, "-a geometric")
        runs.append(multiply(f"--static --repeat {repeats}"))
    for key in "gpu", "cpus":
        yield key, predictions(runs, cpus=key == "cpus"), ""


@group(40, sum=Row("The CPUs and two GPU ranks slowed on purpose to 1 × and 2 × their speed, over the sum", 0.9))
def weak() -> Figures:
    cores = f"{min(2, CORES - 1)}-{CORES - 1}"
    cpu = result(f"{EVENER} run -n {size(8192)} --gpus none --cores {cores} --time-limit 3 --json")["gflops"]
    gpus = [(1, f"g=0,throttle={factor * cpu:g}") for factor in (1, 2)]
    build_models([*gpus, (max(CORES - 2, 2), "backend=cpu")], 10)
    partition(16384)
    yield ratio("sum", multiply("--repeat 2")["gflops"], 4 * cpu, "GFLOP/s")


@group(
    38,
    sum=Row("Ranks of 8, 4, 2 and 1 OpenBLAS threads and 1 of GSL, n = 16384, static, over the sum", 0.92),
    cpus=Row("Predicted over measured on those ranks", 0.95, 1.05),
)
def unequal() -> Figures:
    build_models([*((threads, "backend=openblas") for threads in (8, 4, 2, 1)), (1, "backend=gsl")], 20)
    even = partition(16384, "-a even")["time"]
    partition(16384)
    run = multiply("--static")
    yield "sum", run["gflops"] / busy_speed(run), f"{run['seconds']:.1f} s; the even split is predicted at {even:.0f} s"
    yield "cpus", predictions([run], cpus=True), ""
