"""A CSV of 200,000 x 32 floats: tensorbench, pyarrow and pandas read the same file."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from measure import go_benchmark, go_suite, medians, python_call, report

ROWS, COLUMNS = 200_000, 32


def compare(suite: Path, path: Path, digits: str) -> None:
    arrow_name = f"pyarrow {pa.__version__}"
    seconds = medians(
        {
            "tensorbench": go_benchmark(suite, "^BenchmarkLargeCSV$", "500ms", {"TENSORBENCH_CSV": str(path)}),
            arrow_name: python_call(partial(pyarrow.csv.read_csv, path), 0.5),
        }
    )
    # Only with this setting does pandas round correctly. It is too slow to repeat.
    seconds[f"pandas {pd.__version__}"] = python_call(partial(pd.read_csv, path, float_precision="round_trip"))()
    title = f"CSV of {ROWS:,} x {COLUMNS} floats, {digits}, {path.stat().st_size / 1e6:.0f} MB"
    report(title, seconds, {arrow_name: 1.5})


def main() -> None:
    values = np.random.default_rng(42).standard_normal((COLUMNS, ROWS))
    with go_suite() as suite, tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "floats.csv"
        for digits, columns in (("6 decimals", values.round(6)), ("all 17 digits", values)):
            pyarrow.csv.write_csv(pa.table({f"c{i}": column for i, column in enumerate(columns)}), path)
            compare(suite, path, digits)


if __name__ == "__main__":
    main()
