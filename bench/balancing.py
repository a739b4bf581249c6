"""What models and balancing gain, with the Jacobi solver. The log has a profile that tells noise from bias."""

from itertools import groupby
from statistics import mean, median

from harness import BUILDER, CORES, PARTITIONER, Figures, Result, Row, group, note, ratio, result, sh, size, timed

THREADED = [f"threads={threads}" for threads in (8, 4, 2, 1)]
THROTTLED = ["threads=1", "threads=1,throttle=0.4"]
WARM = 3  # iterations that a static run leaves out


def command(program: str, n: int, ranks: list[str], flags: str, first: str = "") -> str:
    """One rank for each list of suboptions. Rank 0 also gets the flags in `first`."""
    parts = [f"-np 1 {program} -o n={n},{'' if 'g=' in own else 'backend=cpu,'}{own} {flags}" for own in ranks]
    return "mpirun --oversubscribe --bind-to none " + " : ".join([f"{parts[0]} {first}", *parts[1:]])


def solve(n: int, ranks: list[str], flags: str, first: str = "") -> Result:
    return result(command("cpu_config/routines/jacobi/jacobi", n, ranks, f"--json {flags}", first), quiet=True)


def distribute(n: int, ranks: list[str], algorithm: str, flags: str) -> float:
    """Measures and writes ALGORITHM.dist. Gives the builder's seconds."""
    seconds = timed(command(BUILDER, n, ranks, f"-l jacobi --exact-sizes {flags}"))
    sh(f"{PARTITIONER} -D{n} -a {algorithm} -p {algorithm}.dist")
    return seconds


def rank_times(iterations: list[Result]) -> list[list[float]]:
    """For each rank, its seconds in these iterations."""
    return [list(rank) for rank in zip(*(each["seconds"] for each in iterations), strict=True)]


def imbalance(times: list[list[float]]) -> float:
    """The longest over the mean, of each rank's median."""
    medians = [median(rank) for rank in times]
    return max(medians) / mean(medians)


def spells(iterations: list[Result]) -> list[list[Result]]:
    """The runs of iterations between moves."""
    return [list(spell) for _, spell in groupby(iterations, lambda each: each["rows"])]


def noise_floor(iterations: list[Result]) -> float:
    """What three iterations would typically show if the shares were perfect: each rank's times over its own median."""
    times = [[each / median(rank) for each in rank] for rank in rank_times(max(spells(iterations), key=len))]
    return median(imbalance([rank[first : first + 3] for rank in times]) for first in range(len(times[0]) - 2))


def scatter(times: list[float]) -> float:
    """A standard deviation that spikes do not sway."""
    return 1.48 * median(abs(each - median(times)) for each in times)


def profile(name: str, iterations: list[Result]) -> None:
    """A rank whose median stays off the mean has the wrong share; scatter about the median is noise."""
    note(f"{name}: iterations, rows, then each rank's median over the mean, with its scatter")
    for spell in spells(iterations):
        times = rank_times(spell)
        level = mean(median(rank) for rank in times)
        ranks = "  ".join(f"{median(rank) / level:.3f} ± {scatter(rank) / level:.3f}" for rank in times)
        note(f"  {len(spell):3} of {1e3 * level:7.2f} ms  {spell[0]['rows']}  {ranks}")


def alternate(n: int, ranks: list[str], rounds: int, *contenders: str) -> list[list[Result]]:
    """For each contender, its static runs. They take turns."""
    runs: dict[str, list[Result]] = {flags: [] for flags in contenders}
    for turn in range(rounds):
        for flags in contenders[:: -1 if turn % 2 else 1]:
            runs[flags].append(solve(n, ranks, f"--static -i40 {flags}"))
            profile(flags, runs[flags][-1]["iterations"][WARM:])
    return list(runs.values())


def milliseconds(runs: list[Result]) -> float:
    return 1e3 * float(median(each["longest"] for run in runs for each in run["iterations"][WARM:]))


@group(
    35, time=Row("Jacobi on a GPU that outgrows 256 MiB: time of `optimal` over `constant` from a small run", most=0.75)
)
def cliff() -> Figures:
    """The GPU may keep an eighth of the matrix, and streams any more rows."""
    n = size(16384)
    ranks = [f"g=0,threads=1,mem={n * n}", f"threads={max(1, CORES - 2)}"]
    distribute(n, ranks, "constant", f"-L{n // 16} -U{n // 16} -s1 -T0.3")
    distribute(n, ranks, "optimal", f"-L{n // 8 - 8} -U{n} -s8 -T0.2")
    optimal, constant = alternate(n, ranks, 2, "-poptimal.dist", "-pconstant.dist")
    yield ratio("time", milliseconds(optimal), milliseconds(constant), "ms")


def against_full_models(n: int, ranks: list[str]) -> Figures:
    """The full models have 50 evenly spaced sizes, each repeated as few times as the builder allows."""
    spent = distribute(n, ranks, "optimal", f"-L{n // 50} -U{n} -s50 -r3 -R3")
    partials, fulls = alternate(n, ranks, 4, "--partial", "-poptimal.dist")
    same = [milliseconds([run]) for run in fulls]
    yield ratio(
        "time", milliseconds(partials), milliseconds(fulls), f"ms; equal runs differ by {max(same) / min(same) - 1:.0%}"
    )
    yield ratio("measuring", median(run["measure_seconds"] for run in partials), spent, "s")


def partial_rows(ranks: str) -> dict[str, Row]:
    return {
        "time": Row(f"{ranks}: time with partial models over that with 50-point ones", most=1.03),
        "measuring": Row("Their measuring, over that of the 50-point ones", most=0.1),
    }


@group(65, **partial_rows("Ranks of 8, 4, 2 and 1 threads"))
def partial() -> Figures:
    return against_full_models(size(12288), THREADED)


@group(30, **partial_rows("Two ranks, one slowed on purpose"))
def partial_two() -> Figures:
    return against_full_models(size(3584), THROTTLED)


def settling(n: int, ranks: list[str]) -> Figures:
    """A row takes some twenty iterations to repay its move, so a short job would rightly leave small errors alone."""
    run = solve(n, ranks, "-i200", first="--slow-from=41")
    note(f"{run['moves']} moves took {run['move_seconds']:.2f} s of {run['seconds']:.2f} s")
    for key, iterations in ("even", run["iterations"][:40]), ("slowed", run["iterations"][40:]):
        profile(key, iterations)
        late, floor = imbalance(rank_times(iterations[-20:])), noise_floor(iterations)
        yield key, imbalance(rank_times(iterations[3:6])), f"noise alone gives {floor:.2f}; {late:.2f} over the last 20"


def jacobi_rows(ranks: str) -> dict[str, Row]:
    return {
        "even": Row(f"{ranks}: Jacobi's longest time over the mean, iterations 4 to 6 from even shares", most=1.05),
        "slowed": Row("The same after the fastest rank is slowed to half speed", most=1.05),
    }


@group(30, **jacobi_rows("Ranks of 8, 4, 2 and 1 threads"))
def jacobi() -> Figures:
    return settling(size(24576), THREADED)


@group(30, **jacobi_rows("Two ranks, one slowed on purpose"))
def jacobi_two() -> Figures:
    return settling(size(8192), THROTTLED)
