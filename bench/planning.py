"""The partitioner at scale, on invented models. It needs no GPU, and few cores."""

import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import PARTITIONER, SOURCE, Figures, Result, Row, group, ratio, sh, size

UNITS, POINTS = 10**9, 50
K = 512
HEAD = f"# routine: mxm\n# k: {K}\n# unit-bytes: {24 * K * K}\n"
CORE = "# backend: openblas\n# rate.half-side: 30\n# rate.half-depth: 5\n# rate.latency: 4e-6\n"
GPU = (
    "# backend: cuda\n# rate.half-side: 50\n# rate.half-depth: 80\n# rate.latency: 4e-6\n# rate.upload: 5e10\n"
    "# rate.download: 4e10\n# rate.half-length: 900\n# rate.memory: 8e10\n# rate.grain: 128\n"
)


def write_noisy_models(folder: Path, devices: int) -> None:
    """Speeds differ tenfold and halve past a cliff, and each point has 10% of noise, so the curves have dips."""
    generator = random.Random(devices)
    step = 4 * UNITS // devices // POINTS
    for device in range(devices):
        speed = generator.uniform(1e5, 1e6)
        cliff = generator.uniform(0.3, 1) * step * POINTS
        rows = (
            f"{d} {(d + max(0, d - cliff)) / speed * generator.uniform(0.9, 1.1):.6g}\n"
            for d in range(step, step * POINTS + 1, step)
        )
        (folder / f"{device:06}.model").write_text("d time\n" + "".join(rows))


def write_model(path: Path, facts: str, flops: float) -> None:
    """A device that reaches 0.9 of its peak on 4096 blocks."""
    path.write_text(f"{HEAD}{facts}# rate.product: {flops:.5g}\n4096 {4096 * 2 * K**3 / (0.9 * flops):.6g}\n")


def write_run(folder: Path, nodes: int, ranks: int, gpu_nodes: int) -> float:
    """Every node has models of its own. Returns the sum of the devices' measured speeds."""
    generator = random.Random(1)
    entries: list[dict[str, object]] = []
    total = 0.0
    for node in range(nodes):
        speeds = {"core": generator.uniform(1e10, 8e10), "gpu": generator.uniform(1e13, 5e13)}
        kinds = ["gpu" if rank == 0 and node < gpu_nodes else "core" for rank in range(ranks)]
        for kind in set(kinds):
            write_model(folder / f"{node}-{kind}.model", GPU if kind == "gpu" else CORE, speeds[kind])
        total += sum(0.9 * speeds[kind] for kind in kinds)
        host = {"host": f"n{node}.invalid", "host_memory": 2**39, "bandwidth": 12.5e9, "latency": 2e-6}
        entries += [
            {**host, "slot": str(rank), "model": f"{node}-{kind}.model", "options": {}, "command": []}
            for rank, kind in enumerate(kinds)
        ]
    (folder / "ranks.json").write_text(json.dumps({"format": 1, "routine": "mxm", "ranks": entries}))
    return total


def consume(*arguments: str) -> Result:
    """The partitioner's seconds, CPU seconds and peak resident megabytes. Its output goes to the file `answer`."""
    with open("answer", "w") as stream:
        start = time.perf_counter()
        process = subprocess.Popen([PARTITIONER, *arguments], stdout=stream)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return {"seconds": seconds, "cpu": usage.ru_utime + usage.ru_stime, "megabytes": usage.ru_maxrss * 1024 / 1e6}


def measure(*arguments: str) -> Result:
    """The partitioner's answer, with what it consumed."""
    used = consume("--json", *arguments)
    answer: Result = json.loads(Path("answer").read_text())
    return answer | used


def share_out(devices: int) -> Result:
    """One of five runs, with the median time."""
    with tempfile.TemporaryDirectory() as folder:
        write_noisy_models(Path(folder), devices)
        runs = []
        for _ in range(5):
            runs.append(measure("-D", str(UNITS), folder))
            if sum(part["d"] for part in runs[-1].pop("parts")) != UNITS:
                raise ValueError("the shares do not sum to D")
    return runs[0] | {"seconds": median(run["seconds"] for run in runs)}


@group(
    60,
    seconds=Row("`optimal` on 10,000 noisy 50-point models, D = 10⁹, reading included", most=1, unit="s"),
    memory=Row("Its peak memory", most=200, unit="MB"),
    gap=Row("Its gap to the bound", most=0.1, unit="%"),
    growth=Row("The time on 100,000 models over that", most=15),
)
def optimal() -> Figures:
    few = share_out(size(10_000))
    yield "seconds", few["seconds"], ""
    yield "memory", few["megabytes"], ""
    yield "gap", 100 * few["gap"], ""
    yield ratio("growth", share_out(size(100_000))["seconds"], few["seconds"], "s")


@group(
    10,
    cpus=Row("Planning 1,000 unequal nodes of 48 ranks", most=2, unit="s"),
    cpus_efficiency=Row("Their *predicted* efficiency; no such run was made"),
    gpus=Row("Planning 1,000 unequal nodes of 16 ranks, with 100 different GPUs", most=2, unit="s"),
    gpus_efficiency=Row("Their *predicted* efficiency"),
)
def many_nodes() -> Figures:
    n = size(1000) * K
    for key, ranks, gpu_nodes in ("cpus", 48, 0), ("gpus", 16, size(100)):
        Path(key).mkdir(exist_ok=True)
        speed = write_run(Path(key), size(1000), ranks, gpu_nodes)
        plan = measure("-o", f"n={n}", "-f", key)
        yield key, plan["seconds"], f"layout {plan['layout']}"
        yield f"{key}_efficiency", 2 * n**3 / speed / plan["time"], ""


def plan_like_hosts(hosts: int) -> Result:
    Path("hosts").write_text("".join(f"h{host}.invalid\n" for host in range(hosts)))
    return consume("-f", str(SOURCE / "models/h200-xeon"), "-o", f"n={size(10**6)}", "-m", "hosts", "--like", "any")


@group(
    20,
    seconds=Row("Planning 100,000 hosts like `models/h200-xeon`, n = 10⁶, writing included", most=30, unit="s"),
    memory=Row("Its peak memory", most=1000, unit="MB"),
    growth=Row("Its CPU time over that for 10,000 hosts", most=15),
)
def like_hosts() -> Figures:
    few, many = plan_like_hosts(size(10_000)), plan_like_hosts(size(100_000))
    yield "seconds", many["seconds"], f"{many['cpu']:.3g} s of CPU time"
    yield "memory", many["megabytes"], ""
    yield ratio("growth", many["cpu"], few["cpu"], "s")


@group(30, worst=Row("NRRP's worst cost over the lower bound, on random platforms and by search", most=1.155))
def nrrp() -> Figures:
    yield "worst", float(sh("cpu_config/bench/layout_cost").split()[-1]), ""
