"""The file of results, and the tables that are written from it."""

import json
import re
from pathlib import Path

from harness import GROUPS, Result, Row

# Each is named GROUP.KEY, and has figures, detail, host, and taken, a time in UTC that is empty if unknown.
Results = dict[str, Result]


def load(path: Path) -> Results:
    found: Results = json.loads(path.read_text())
    return found


def replace_text(path: Path, text: str) -> None:
    """A run that is killed leaves the old file or the new."""
    fresh = path.with_name(f"{path.name}.new")
    fresh.write_text(text)
    fresh.replace(path)


def merge(path: Path, more: Results) -> None:
    """Of two results for a row, the later is kept."""
    results = load(path) if path.exists() else {}
    results |= {name: new for name, new in more.items() if new["taken"] >= results.get(name, new)["taken"]}
    lines = [f"{json.dumps(name)}: {json.dumps(results[name], ensure_ascii=False)}" for name in sorted(results)]
    replace_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def meets(row: Row, figure: float) -> bool:
    return (row.least is None or figure >= row.least) and (row.most is None or figure <= row.most)


def target(row: Row) -> str:
    if row.least is not None and row.most is not None:
        return f"{row.least:g} to {row.most:g} {row.unit}".strip()
    if row.least is not None:
        return f"≥ {row.least:g} {row.unit}".strip()
    return "" if row.most is None else f"≤ {row.most:g} {row.unit}".strip()


def number(row: Row, figure: float) -> str:
    """In three digits, or as many as it takes to stand apart from the target."""
    texts = [f"{figure:.{digits}g}" for digits in range(3, 18)]
    text = next(text for text in texts if float(text) == figure or float(text) not in (row.least, row.most))
    text = f"{float(text):.15g}"
    return text if meets(row, figure) else f"**{text}**"


def cells(row: Row, found: Result | None) -> list[str]:
    if not found:
        return [row.work, "**not measured**" if target(row) else "not measured", target(row), "", "", ""]
    ends = dict.fromkeys(number(row, end(found["figures"])) for end in (min, max))
    measured = f"{' to '.join(ends)} {row.unit}".strip()
    return [row.work, measured, target(row), found["detail"], found["host"], found["taken"][:10] or "unknown"]


def line(texts: list[str]) -> str:
    return "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |\n"


def table(name: str, results: Results) -> str:
    text = line(["Group", "Work", "Measured", "Target", "From", "Host", "Date"]) + line(["---"] * 7)
    for title, group in GROUPS.items():
        for index, (key, row) in enumerate(group.rows.items() if group.table == name else []):
            text += line(["" if index else f"`{title}`", *cells(row, results.get(f"{title}.{key}"))])
    return text


def dated(results: Results) -> Results:
    """The manual shows no others."""
    return {name: found for name, found in results.items() if found["taken"]}


def ours_and_theirs(found: Result) -> tuple[float, float, str]:
    """The two figures behind a gain, and their unit. A gain in time has ours second."""
    match = re.match(r"([\d.]+)(?: s)? / ([\d.]+) ([\w/]+)", found["detail"])
    if not match:
        raise SystemExit(f"expected two figures and their unit, not: {found['detail']}")
    first, second, unit = float(match[1]), float(match[2]), match[3]
    return (second, first, unit) if unit == "s" else (first, second, unit)


# The manual's short table: a result, its work, and its peer.
HEADLINES = (
    ("script.plain", "A NumPy script with one product, n = 16384, from start to exit", "The same without Evener"),
    ("lapack_solve.whole", "`np.linalg.solve` under `evener exec`, n = 16384", "The same on the CPU"),
    ("lapack_python.solve", "`evener.solve`, n = 16384", "`np.linalg.solve` on the CPU"),
    ("peers_16384.peer", "Product, n = 16384, pinned memory", "cuBLASXt or copy, multiply, copy"),
    ("int8_default.resident", "Product, n = 32768, in int8", "Resident cuBLAS"),
    ("typed.resident", "Product, n = 64000, in int8, on the GPU and 15 cores", "Resident cuBLAS, n = 32768"),
    ("typed_capped.resident", "The same, native, in 8 GiB of the GPU's memory", "Resident cuBLAS, n = 32768"),
    ("routines_16384.syrk", "syrk, n = 16384", "NVBLAS"),
    ("routines_16384.trsm", "trsm, n = 16384", "NVBLAS"),
    ("lapack_16384.getrf_16384", "LU, n = 16384", "PyTorch, with its copies"),
    ("lapack_65536.potrf", "Cholesky, n = 65536", "Resident cuSOLVER"),
    ("int8_lapack.potrf", "The same in int8", "Resident cuSOLVER"),
    ("int8_lapack.getrf", "LU, n = 65536, in int8", "Resident cuSOLVER"),
    ("pdgemm_gpu.scalapack", "`pdgemm`, n = 16384, 4 ranks sharing the GPU", "ScaLAPACK on 16 cores"),
    ("speeds.scalapack", "Product, n = 8192, on 4 CPU nodes, two of them slowed", "ScaLAPACK"),
)


def headlines(results: Results) -> str:
    text = line(["Work", "Evener", "Peer", "The peer's figure", "Gain", "Host", "Date"]) + line(["---"] * 7)
    for name, work, peer in HEADLINES:
        if found := dated(results).get(name):
            ours, theirs, unit = ours_and_theirs(found)
            figures = [f"{ours:.3g} {unit}", peer, f"{theirs:.3g} {unit}", f"{found['figures'][0]:.3g} ×"]
            text += line([work, *figures, found["host"], found["taken"][:10]])
    return text


def write(page: Path, contents: dict[str, str]) -> None:
    """Each table goes after a comment that names its module, in place of the table that is there."""
    text = page.read_text()
    for name, content in contents.items():
        mark = f"<!-- bench/{name}.py -->\n\n"
        before, found, after = text.partition(mark)
        if not found:
            raise SystemExit(f"{page} needs the line {mark.strip()} and an empty one, where that table belongs")
        text = before + mark + content + re.sub(r"\A(\|.*\n)*", "", after)
    replace_text(page, text)
