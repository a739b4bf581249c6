#!/usr/bin/env python3
"""Runs groups of benchmarks, keeps each figure as it comes, and writes the tables and plots.

Run it from a folder that holds the builds cpu_config and cuda_config. It fails if a group does, not if a target is
missed.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import time
import traceback
from datetime import UTC, datetime
from pathlib import Path

import plots
import tables
from harness import CORES, GROUPS, SESSION, SOURCE, enter, note

TABLES = "node", "int8", "balancing", "cluster", "planning", "call", "programs", "scalapack", "lapack"
LONGEST = 480  # seconds for a group


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help="groups, tables, or all; with none, it only writes the tables")
    parser.add_argument("--list", action="store_true", help="name the groups, with the seconds that each should take")
    parser.add_argument("--results", type=Path, help="keep the figures in this file, and write no page")
    parser.add_argument("--merge", type=Path, action="append", default=[], help="take newer figures from such a file")
    parser.add_argument("--page", type=Path, help="write the tables into this file instead of bench/README.md")
    parser.add_argument("--doc", type=Path, help="write the manual's table and plots in this folder instead of doc")
    parser.add_argument("--keep", type=Path, help="leave models and files in this folder, and use those that are there")
    parser.add_argument("--build", type=Path, help="one build to stand for both")
    parser.add_argument("--limit", type=int, default=LONGEST, help="give a group up after so many seconds (480)")
    parser.add_argument("--shrink", type=int, default=1, help="divide all sizes by this, as a trial; needs --results")
    flags = parser.parse_args()
    if unknown := set(flags.groups) - {"all", *TABLES, *GROUPS}:
        parser.error(f"there is no group {min(unknown)}; --list names them")
    if flags.shrink < 1 or (flags.shrink > 1 and not flags.results):
        parser.error("--shrink must be 1 or more, and needs --results")
    return flags


def describe_host() -> str:
    query = "nvidia-smi --query-gpu=name --format=csv,noheader --id=0"
    status, gpu = subprocess.getstatusoutput(query)
    trial = f", sizes / {SESSION.shrink}" if SESSION.shrink > 1 else ""
    return ("" if status else f"{gpu.removeprefix('NVIDIA ').split()[0]}, ") + f"{CORES} cores{trial}"


def run(name: str, results: Path, host: str, limit: int) -> bool:
    """False if the group failed. The rows that it had measured by then are kept."""
    group, start = GROUPS[name], time.monotonic()
    SESSION.deadline = start + limit
    note(f"=== {name}")
    try:
        enter(name)
        for key, figure, detail in group.measure():
            figures = [float(f"{each:.6g}") for each in (figure if isinstance(figure, list) else [figure])]
            taken = datetime.now(UTC).isoformat(timespec="seconds")
            found = {"figures": figures, "detail": detail, "host": host, "taken": taken}
            print(tables.line([name, *tables.cells(group.rows[key], found)]), end="", flush=True)
            tables.merge(results, {f"{name}.{key}": found})
    except Exception:
        traceback.print_exc()
        return False
    finally:
        note(f"=== {name}: {time.monotonic() - start:.0f} s")
    return True


def write_manual(doc: Path, results: tables.Results) -> None:
    tables.write(doc / "performance.md", {"tables": tables.headlines(results)})
    for name, plot in plots.PLOTS.items():
        tables.replace_text(doc / name, plots.draw(plot, results))


def main() -> int:
    for name in TABLES:
        importlib.import_module(name)
    flags = parse()
    if flags.list:
        for name, group in GROUPS.items():
            print(f"{group.table:10} {name:16} {group.seconds:4} s")
        return 0

    results = (flags.results or SOURCE / "bench/results.json").resolve()
    page = flags.page.resolve() if flags.page else None if flags.results else SOURCE / "bench/README.md"
    doc = flags.doc.resolve() if flags.doc else None if flags.results else SOURCE / "doc"
    for other in flags.merge:
        tables.merge(results, tables.load(other))

    names = [name for word in flags.groups for name, group in GROUPS.items() if word in ("all", name, group.table)]
    SESSION.builds = (flags.build or Path("cpu_config")).resolve(), (flags.build or Path("cuda_config")).resolve()
    SESSION.shrink = flags.shrink
    with tempfile.TemporaryDirectory() as scratch:
        SESSION.root = (flags.keep or Path(scratch)).resolve()
        SESSION.root.mkdir(parents=True, exist_ok=True)
        os.environ["XDG_CACHE_HOME"] = str(SESSION.root / "cache")
        os.environ["EVENER_OPTIONS"] = "arithmetic=native"
        host = describe_host()
        failed = [name for name in dict.fromkeys(names) if not run(name, results, host, flags.limit)]
    if page:
        tables.write(page, {name: tables.table(name, tables.load(results)) for name in TABLES})
    if doc:
        write_manual(doc, tables.load(results))
    if failed:
        note(f"failed: {' '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
