"""Timing and reporting shared by the peer scripts."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]

# A measurement runs once when called, and returns its seconds an operation.
Measurement = Callable[[], float]


@contextmanager
def go_suite(package: str = "./benchmarks/suites") -> Iterator[Path]:
    """Builds a package's test binary, so that no compiler runs beside a timing."""
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "suite.test"
        subprocess.run(["go", "test", "-c", "-o", binary, package], cwd=REPOSITORY, check=True)
        yield binary


def go_benchmark(
    binary: Path, pattern: str, benchtime: str = "300ms", env: Mapping[str, str] | None = None
) -> Measurement:
    """Measures the one benchmark that matches pattern."""

    def measure() -> float:
        done = subprocess.run(
            [binary, "-test.run=^$", "-test.v", f"-test.bench={pattern}", f"-test.benchtime={benchtime}"],
            env={**os.environ, **(env or {})},
            capture_output=True,
            text=True,
            check=False,
        )
        times = re.findall(r"^Benchmark\S+\s+\d+\s+([\d.]+) ns/op", done.stdout, re.MULTILINE)
        if done.returncode != 0 or len(times) != 1:
            sys.exit(f"peers: wanted one result for {pattern}, but got:\n{done.stdout}{done.stderr}")
        return float(times[0]) / 1e9

    return measure


def python_call(work: Callable[[], object], at_least: float = 0.3) -> Measurement:
    """Measures the mean of calls that fill at_least seconds, as Go does."""

    def measure() -> float:
        calls, start = 0, time.perf_counter()
        while calls == 0 or time.perf_counter() - start < at_least:
            work()
            calls += 1
        return (time.perf_counter() - start) / calls

    return measure


def medians(measurements: Mapping[str, Measurement], rounds: int = 5) -> dict[str, float]:
    """Takes the measurements in turns, so that drift in the machine hits all alike."""
    samples = [{name: measure() for name, measure in measurements.items()} for _ in range(rounds)]
    return {name: statistics.median(sample[name] for sample in samples) for name in measurements}


def report(
    title: str, seconds: Mapping[str, float], targets: Mapping[str, float] | None = None, ours: str = "tensorbench"
) -> None:
    """Prints each time, its ratio to ours, and whether a target ratio is met."""
    print(f"\n{title}")
    width = max(len(name) for name in seconds)
    for name, taken in seconds.items():
        line = f"  {name:<{width}}  {taken * 1e3:10.2f} ms"
        ratio = taken / seconds[ours]
        if name != ours:
            line += f"  {ratio:7.2f} x"
        if targets and name in targets:
            line += f"  target {targets[name]:g} x: {'met' if ratio >= targets[name] else 'MISSED'}"
        print(line, flush=True)
