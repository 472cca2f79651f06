"""Measures what each reader of users' files costs: at a usual size, at ten times that, and at and past its limits.

Usage: limits.py TENSORBENCH [READER...]
"""

import gzip
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

MIB = 1 << 20
Text = Iterable[str]


class Case(NamedTuple):
    name: str
    text: Callable[[], Text]
    refusal: str = ""  # what the message must say, if the input is past a limit
    gzipped: bool = False


def results(benchmarks: int, samples: int) -> Iterator[str]:
    for i in range(benchmarks):
        lines = [f"BenchmarkN{i}-2\t100\t{random.uniform(900, 1000):.2f} ns/op\t64 B/op\t2 allocs/op\n" for _ in range(samples)]
        yield "".join(lines)


def table(rows: int, columns: int, cell: Callable[[], str] = lambda: f"{random.random():.6f}") -> Iterator[str]:
    yield ",".join(f"c{i}" for i in range(columns)) + "\n"
    row = ",".join(cell() for _ in range(columns)) + "\n"
    yield from repeat(row, rows)


def policy(entries: int) -> Iterator[str]:
    yield "version: 1\n"
    for key, fields in {"thresholds": "threshold: 5%", "limits": "unit: B/op, max: 1KiB", "removals": "unit: B/op"}.items():
        yield f"{key}:\n" + "".join(f"- {{name: BenchmarkN{i}, {fields}}}\n" for i in range(entries))


def verdict(benchmarks: int, samples: int = 48) -> Iterator[str]:
    keys = [{"package": "shop", "name": f"BenchmarkN{i}-2", "unit": "sec/op"} for i in range(benchmarks)]
    figures = {"base": 1e-6, "head": 1e-6, "change": 0, "ci": [-0.01, 0.01], "p": 0.5, "n": 48, "verdict": "unchanged"}
    values = [round(random.random(), 6)] * samples
    rows, details = [key | figures for key in keys], [key | {"samples": {"base": values, "head": values}} for key in keys]
    yield json.dumps({"schema": 1, "verdict": "passed", "benchmarks": rows, "run": {}, "details": details})


def filler(start: str, piece: str, mib: int) -> Callable[[], Text]:
    return lambda: chain([start], repeat(piece * (MIB // len(piece)), mib))


# For each reader: the command, what its standard error says once the file is read, and the inputs.
READERS: dict[str, tuple[str, str, list[Case]]] = {
    "text": ("compare {} {}", "", [
        Case("1,000 benchmarks of 10 samples", lambda: results(1_000, 10)),
        Case("10,000 benchmarks", lambda: results(10_000, 10)),
        Case("1,000 benchmarks of 100 samples", lambda: results(1_000, 100)),
        Case("at the limits of rows and values", lambda: results(66_666, 25)),
        Case("all those values in 3 rows", lambda: results(1, 1_666_666)),
        Case("past the limit of rows", lambda: results(200_000, 1), "past the limits"),
        Case("past the limit of values", filler("", "BenchmarkA 1" + "".join(f" 1 u{i}" for i in range(100)) + "\n", 50), "past the limits"),
        Case("past the limit of size", filler("", "a log line\n", 500), "larger than the limit"),
        Case("a gzip bomb", filler("", "x", 2000), "larger than the limit", gzipped=True),
    ]),
    "csv": ("data inspect --no-stats {}", "", [
        Case("100,000 rows of 32 numbers", lambda: table(100_000, 32)),
        Case("1,000,000 rows", lambda: table(1_000_000, 32)),
        Case("100 rows of 25,000 words", lambda: table(100, 25_000, lambda: "word")),
        Case("100 rows of 250,000 words", lambda: table(100, 250_000, lambda: "word")),
        Case("past the limit of columns", filler("", "1," * 400_000 + "\n", 500), "limit of 250000 columns"),
        Case("past the limit of the first row", filler("", "x", 500), "longer than the limit"),
        Case("a gzip bomb", filler("a\n", "1\n", 2000), "unpack it first", gzipped=True),
    ]),
    "policy": ("gate --base HEAD --bench Absent --policy {} ./tensor", "no benchmark", [
        Case("200 entries in each of 3 lists", lambda: policy(200)),
        Case("2,000 entries", lambda: policy(2_000)),
        Case("past the limit of entries", lambda: ["version: 1\nlimits: [" + "[]," * 340_000 + "]"], "more than the limit"),
        Case("past the limit of nesting", lambda: ["[" * 1_000_000], "max depth"),
        Case("past the limit of size", filler("", "# a comment\n", 500), "larger than the limit"),
    ]),
    "json": ("merge {}", "", [
        Case("1,000 rows with their samples", lambda: verdict(1_000)),
        Case("10,000 rows", lambda: verdict(10_000)),
        Case("at the limit of values", lambda: verdict(70_000)),
        Case("at the limit of objects", lambda: ['{"schema": 1, "verdict": "passed", "run": {}, "benchmarks": [', '{"verdict": "added"},' * 999_990, '{"verdict": "added"}]}']),
        Case("past the limit of objects", filler('{"schema": 1, "benchmarks": [', "{},", 120), "past the limits"),
        Case("past the limit of nesting", lambda: ['{"schema": 1, "x": ', "[" * 900_000], "max depth"),
        Case("past the limit of size", filler("", "a log line\n", 500), "larger than the limit"),
        Case("a gzip bomb", filler("", "x", 2000), "larger than the limit", gzipped=True),
    ]),
}  # fmt: skip


def write(case: Case, path: Path) -> None:
    """Runs in a child, since a command's peak memory starts from that of its parent."""
    if os.fork() == 0:
        with gzip.open(path, "wt", compresslevel=1) if case.gzipped else path.open("w") as file:
            file.writelines(case.text())
        os._exit(0)
    if os.wait()[1] != 0:
        sys.exit(f"could not write {case.name}")


def measure(command: list[str]) -> tuple[float, float, str]:
    """Returns the seconds, the peak resident MiB, and standard error."""
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        message = process.stderr.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss / (MIB if sys.platform == "darwin" else 1024), message


def main() -> None:
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(READERS):
        sys.exit(f"{__doc__}A reader is one of: {' '.join(READERS)}")
    faults = []
    print("| reader | input | file | time | peak memory |\n|---|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for reader in sys.argv[2:] or READERS:
            arguments, usual_message, cases = READERS[reader]
            for case in cases:
                write(case, path)
                command = [sys.argv[1], *(word.format(path) for word in arguments.split())]
                seconds, memory, message = measure(command)
                if seconds < 1:
                    seconds = min(seconds, measure(command)[0], measure(command)[0])
                print(f"| {reader} | {case.name} | {path.stat().st_size / MIB:.2f} MiB | {seconds:.2f} s | {memory:.0f} MiB |", flush=True)
                expected = case.refusal or usual_message
                if expected not in message or (message and not expected) or memory > 1024:
                    faults.append(f"{reader}, {case.name}: {memory:.0f} MiB, and the message {message[:200]!r}")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
