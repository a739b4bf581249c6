"""The file of results, and the manual's tables that are written from it."""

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
        return [row.work, "**not measured**" if target(row) else "not measured", target(row), "", ""]
    ends = dict.fromkeys(number(row, end(found["figures"])) for end in (min, max))
    return [row.work, f"{' to '.join(ends)} {row.unit}".strip(), target(row), found["detail"], found["host"]]


def line(texts: list[str]) -> str:
    return "| " + " | ".join(text.replace("|", "\\|") for text in texts) + " |\n"


def table(name: str, results: Results) -> str:
    text = line(["Group", "Work", "Measured", "Target", "From", "Host"]) + line(["---"] * 6)
    for title, group in GROUPS.items():
        for index, (key, row) in enumerate(group.rows.items() if group.table == name else []):
            text += line(["" if index else f"`{title}`", *cells(row, results.get(f"{title}.{key}"))])
    return text


def write(page: Path, results: Results) -> None:
    """Each module's table goes after a comment that names it, in place of the table that is there."""
    text = page.read_text()
    for name in dict.fromkeys(group.table for group in GROUPS.values()):
        mark = f"<!-- bench/{name}.py -->\n\n"
        before, found, after = text.partition(mark)
        if not found:
            raise SystemExit(f"{page} needs the line {mark.strip()} and an empty one, where that table belongs")
        text = before + mark + table(name, results) + re.sub(r"\A(\|.*\n)*", "", after)
    replace_text(page, text)
