"""The manual's plots of speed against size, as SVG."""

from dataclasses import dataclass
from math import ceil, log2

from tables import Results, dated, ours_and_theirs

WIDTH, HEIGHT = 760, 420
LEFT, RIGHT, TOP, BOTTOM = 56, 730, 64, 300
BLUE, ORANGE, GREEN, PURPLE, GREY = "#0072b2", "#d55e00", "#009e73", "#a0569b", "#555555"
OURS, THEIRS = 0, 1

# A size, the result that has its speed, and which of that result's two contenders.
Point = tuple[int, str, int]


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    points: list[Point]
    is_peer: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    flops: float  # over n³
    lines: list[Line]


def side(which: int, *results: tuple[int, str]) -> list[Point]:
    return [(*each, which) for each in results]


def factorisation(title: str, routine: str, flops: float) -> Plot:
    small = [(n, f"lapack_16384.{routine}_{n}") for n in (8192, 16384)]
    large = [(n, f"lapack_{n}.{routine}") for n in (32768, 65536)]
    return Plot(
        f"{title} in double precision",
        flops,
        [
            Line("Evener, ordinary memory", BLUE, side(OURS, *small, *large)),
            Line("PyTorch: copy, cuSOLVER, copy", ORANGE, side(THEIRS, *small), True),
            Line("cuSOLVER, matrix already on the card", GREY, side(THEIRS, *large), True),
        ],
    )


# In `small` and `fresh` both contenders are Evener: the second has pinned memory, or a result that is not fresh.
SMALL = [(2048, "small.n2048"), (4096, "small.n4096")]
PEERS = [(8192, "peers_8192.peer"), (16384, "peers_16384.peer")]
FRESH = [(8192, "fresh.n8192"), (16384, "fresh.n16384")]
RESIDENT = [(16384, "peers_16384.resident"), (32768, "resident_32768.resident")]
INT8 = [(16384, "int8_default.native"), (32768, "int8_default.resident"), (64000, "typed.resident")]

PLOTS = {
    "gemm.svg": Plot(
        "Matrix product in double precision",
        2,
        [
            Line(
                "Evener, native, pinned memory",
                BLUE,
                side(THEIRS, *SMALL) + side(OURS, *PEERS, RESIDENT[1]),
            ),
            Line("Evener, native, ordinary memory", GREEN, side(OURS, *SMALL) + side(THEIRS, *FRESH)),
            Line("Evener with int8, the default", PURPLE, side(OURS, *INT8)),
            Line("cuBLASXt or copy, multiply, copy; pinned", ORANGE, side(THEIRS, *PEERS), True),
            Line("cuBLAS, matrices already on the card", GREY, side(THEIRS, *RESIDENT), True),
        ],
    ),
    "cholesky.svg": factorisation("Cholesky factorisation", "potrf", 1 / 3),
    "lu.svg": factorisation("LU factorisation", "getrf", 2 / 3),
}


def speeds(plot: Plot, line: Line, results: Results) -> dict[int, float]:
    """TFLOP/s by size."""
    found = {}
    for n, name, which in line.points:
        if name in results:
            ours, theirs, unit = ours_and_theirs(results[name])
            figure = (ours, theirs)[which]
            found[n] = 1e-12 * plot.flops * n**3 / figure if unit == "s" else figure
    return found


def text(x: float, y: float, words: object, more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {more}>{words}</text>'


def stroke(line: Line, places: list[tuple[float, float]]) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
    dashes = ' stroke-dasharray="6 4"' if line.is_peer else ""
    return f'<polyline points="{points}" fill="none" stroke="{line.colour}" stroke-width="2"{dashes}/>'


def draw(plot: Plot, results: Results) -> str:
    results = dated(results)
    used = [results[name] for line in plot.lines for _, name, _ in line.points if name in results]
    hosts = " and ".join(sorted({each["host"] for each in used}))
    days = " and ".join(sorted({each["taken"][:10] for each in used}))
    curves = [speeds(plot, line, results) for line in plot.lines]
    powers = sorted({round(log2(n)) for curve in curves for n in curve})
    top = 10 * ceil(max(speed for curve in curves for speed in curve.values()) / 10)

    def x(n: int) -> float:
        return LEFT + (RIGHT - LEFT) * (log2(n) - powers[0] + 0.2) / (powers[-1] - powers[0] + 0.4)

    def y(speed: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * speed / top

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
        ' font-family="sans-serif" font-size="13" fill="#222222">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 24, plot.title, 'font-size="16" font-weight="bold"'),
        text(LEFT, 44, f"TFLOP/s ({hosts}; {days})"),
        text((LEFT + RIGHT) / 2, BOTTOM + 40, "n, the side of the matrices", 'text-anchor="middle"'),
    ]
    for speed in range(0, top + 1, 10):
        parts += [f'<path d="M{LEFT} {y(speed):.1f}H{RIGHT}" stroke="#dddddd"/>']
        parts += [text(LEFT - 8, y(speed) + 4, speed, 'text-anchor="end"')]
    parts += [text(x(2**power), BOTTOM + 20, 2**power, 'text-anchor="middle"') for power in powers]

    for line, curve in zip(plot.lines, curves, strict=True):
        places = [(x(n), y(speed)) for n, speed in curve.items()]
        parts += [stroke(line, places)]
        parts += [f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3.5" fill="{line.colour}"/>' for a, b in places]
    for left, is_peer in (LEFT, False), (WIDTH // 2, True):
        for row, line in enumerate(line for line in plot.lines if line.is_peer == is_peer):
            level = BOTTOM + 62 + 20 * row
            parts += [stroke(line, [(left, level), (left + 26, level)]), text(left + 34, level + 4, line.label)]
    return "\n".join([*parts, "</svg>\n"])
