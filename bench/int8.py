"""Int8 arithmetic on a host with one GPU, and on a simulated card that needs none."""

from harness import SESSION, Figures, Result, Row, group, race, ratio, result, size
from lapack import ROUTINES, factorise, gain

DENSE = "uniform", "normal"


def int8_race(flags: str, m: int, n: int, k: int, contenders: str, options: str = "arithmetic=auto") -> Result:
    return race(f"--pinned -o gpus=0,{options} {flags}", m, n, k, contenders)


def all_in_int8(tally: Result) -> None:
    """Or the figure would not be that of int8. A trial is too small to use it."""
    if SESSION.shrink == 1 and (tally["fallback"] > 0 or tally["share"] < 0.95):
        raise ValueError(f"not all of the product ran in int8: {tally}")


def over_resident(key: str, found: Result) -> tuple[str, float, str]:
    all_in_int8(found["int8"])
    _, figure, detail = ratio(key, found["evener"], found["resident"])
    return key, figure, f"{detail}, {found['int8']['moduli']} moduli"


def errors(key: str, found: Result) -> tuple[str, float, str]:
    all_in_int8(found["int8"])
    return ratio(key, found["errors"]["evener"], found["errors"]["resident"], "× 2⁻⁵³")


def large_rows(work: str, least: float) -> dict[str, Row]:
    return {
        **{data: Row(f"{work}, {data} data, over resident", least) for data in DENSE},
        **{f"{data}_error": Row(f"Its largest error on {data} data, over resident's", most=2) for data in DENSE},
    }


def large(rounds: int, options: str) -> Figures:
    for data in DENSE:
        found = int8_race(f"-r {rounds} --errors --data {data}", 32768, 32768, 32768, "evener resident", options)
        yield over_resident(data, found)
        yield errors(f"{data}_error", found)


@group(50, **large_rows("n = 32768", 1.25))
def int8_32768() -> Figures:
    return large(3, "arithmetic=auto")


@group(
    35,
    resident=Row("n = 32768, normal data, from `malloc`'s memory, over resident", 1.6),
    first=Row("A process's first such product, over its later ones", 0.93),
    on_card=Row("The same with the operands on the card, over resident", 1.7),
    native=Row("n = 16384 from `malloc`'s memory, over Evener's native path", 1.3),
)
def int8_default() -> Figures:
    """The smaller race leaves the models, so that the first product need not measure them."""
    found = race("-o gpus=0 -r 5 --data normal", 16384, 16384, 16384, "evener native")
    yield ratio("native", found["evener"], found["native"])
    found = race("-o gpus=0 -r 3 --data normal", 32768, 32768, 32768, "evener resident on_card")
    yield over_resident("resident", found)
    yield ratio("first", found["first"], found["evener"])
    yield ratio("on_card", found["on_card"], found["resident"])


@group(70, **{name: Row(f"{name}, n = 65536 from `malloc`'s memory, over cuSOLVER", 1.15) for name in ROUTINES})
def int8_lapack() -> Figures:
    for name in ROUTINES:
        seconds = factorise(name, 65536, 1, "evener resident", "-o gpus=0")
        yield gain(name, seconds["resident"], seconds["evener"])


@group(40, **large_rows("n = 32768 with the GPU capped at 16 GiB", 1.1))
def int8_capped() -> Figures:
    return large(2, "mem=16G")


@group(10, **{data: Row(f"4096 × 4096 × 64000, {data} data: largest error over resident's", most=2) for data in DENSE})
def int8_deep() -> Figures:
    for data in DENSE:
        flags = f"-r 1 --errors --data {data}"
        yield errors(data, int8_race(flags, 4096, 4096, 64000, "evener resident", "arithmetic=int8-always"))


def over_native(flags: str, shapes: list[tuple[int, int, int]]) -> tuple[list[float], str]:
    """Each shape is a side, a depth and a count of rounds."""
    found = [race(f"-o gpus=0 -r {rounds} {flags}", n, n, k, "evener native") for n, k, rounds in shapes]
    gains = [each["evener"] / each["native"] for each in found]
    shares = [each["int8"]["fallback"] for each in found]
    return gains, ", ".join(f"{gain:.2f}" for gain in gains) + f"; up to {max(shares):.0%} fell back"


SQUARES = [(2048, 2048, 41), (4096, 4096, 21), (8192, 8192, 9), (16384, 16384, 5)]


@group(
    60,
    pinned=Row("n = 2048, 4096, 8192 and 16384, over Evener's native path", 0.96),
    pageable=Row("n = 8192, 16384 and 32768 × 32768 × 2048 from `malloc`'s memory, over that", 0.96),
    wild=Row("n = 8192 and 16384, entries of any size, which fall back, over that", 0.96),
    striped=Row("n = 8192 and 16384, three quarters zeros in every 64th row and column, over that", 0.96),
)
def int8_sizes() -> Figures:
    yield "pinned", *over_native("--pinned", SQUARES)
    yield "pageable", *over_native("", [*SQUARES[2:], (32768, 2048, 3)])
    for data in "wild", "striped":
        yield data, *over_native(f"--pinned --data {data}", SQUARES[2:])


def real_data(flags: str, m: int, n: int, k: int) -> tuple[float, str]:
    """Over the native path, from malloc's memory."""
    found = race(f"-o gpus=0 -r 1 {flags}", m, n, k, "evener native")
    tally = found["int8"]
    if SESSION.shrink == 1 and tally["share"] < 0.9:
        raise ValueError(f"less than 90% of the product ran in int8: {tally}")
    _, figure, detail = ratio("", found["evener"], found["native"])
    return figure, f"{detail}, up to {tally['moduli']} moduli; {tally['fallback']:.1%} fell back"


STRUCTURED = {
    "sparse": Row("n = 32768 from `malloc`'s memory, three quarters zeros, over Evener's native path", 1.2),
    "triangular": Row("Triangular times dense, over that", 1.2),
    "dominant": Row("Dominant diagonals, over that", 1.2),
    "scaled": Row("A·D times D⁻¹·B, over that", 1.2),
    "outliers": Row("About one outlier in each row and column, over that", 1.2),
    "cauchy": Row("Cauchy's tails, over that", 0.96),
    "kernel": Row("A narrow Gaussian kernel times a dense matrix, over that", 0.96),
}


@group(90, **STRUCTURED)
def int8_structured() -> Figures:
    for data in STRUCTURED:
        yield data, *real_data(f"--data {data}", 32768, 32768, 32768)


@group(
    90,
    genotypes=Row("syrk of 0, 1 and 2, 32768 × 100,000, over Evener's native path", 2.5),
    **{name: Row(f"{name}, n = 32768, over that", 0.96) for name in ("syrk", "symm", "trmm", "trsm")},
)
def int8_routines() -> Figures:
    yield "genotypes", *real_data("--routine syrk --data genotypes", 32768, 32768, 100_000)
    for name in "syrk", "symm", "trmm", "trsm":
        yield name, *real_data(f"--routine {name}", 32768, 32768, 32768)


@group(15, speed=Row("Type z, n = 16384, over resident"), error=Row("Its largest error, over resident's", most=2))
def int8_complex() -> Figures:
    found = int8_race("-r 3 --errors --type z --data normal", 16384, 16384, 16384, "evener resident")
    yield over_resident("speed", found)
    yield errors("error", found)


WEAK = {
    "exponential": "Cholesky of an exponential covariance",
    "gaussian": "Cholesky of a Gaussian covariance",
    "cauchy_lu": "LU of Cauchy data",
    "cauchy_gemm": "Product of Cauchy data",
}


def weak_rows() -> dict[str, Row]:
    rows = {}
    for job, work in WEAK.items():
        rows[job] = Row(f"Simulated card with 1/64 FP64, n = 32768. {work}: flops in int8", 90, unit="%")
        rows[f"{job}_gain"] = Row("Its simulated gain over Evener's native path")
    return rows


@group(120, **weak_rows())
def int8_simulated() -> Figures:
    for job in WEAK:
        found = result(f"cpu_config/bench/weak_card {job} {size(32768)}")
        yield job, 100 * found["share"], f"simulated; up to {found['moduli']} moduli; {found['fallback']:.1%} fell back"
        yield ratio(f"{job}_gain", found["native"], found["int8"], "s, predicted")
