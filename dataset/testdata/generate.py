"""Writes the sample files of the tests, so that they come from the formats' own libraries."""

import datetime
import decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

HERE = Path(__file__).parent
RAMP = np.arange(24).reshape(2, 3, 4)


def write_arrays() -> None:
    codes = ["b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"]
    arrays = {np.dtype(code).name: RAMP.astype(code) for code in codes}
    safetensors.numpy.save_file(arrays, HERE / "types.safetensors", {"source": "numpy"})
    np.savez(HERE / "types.npz", **arrays)
    swapped = {name: np.asfortranarray(a.astype(a.dtype.newbyteorder(">"))) for name, a in arrays.items()}
    np.savez_compressed(HERE / "types-swapped.npz", **swapped)
    np.savez(
        HERE / "mixed.npz",
        good=np.arange(3),
        objects=np.array([{}, 1], dtype=object),
        words=np.array(["a"]),
        records=np.zeros(1, dtype=[("a", "f4")]),
    )
    np.save(HERE / "float32.npy", arrays["float32"])


def write_tables() -> None:
    table = pa.table(
        {
            "bool": [True, False, True],
            "int8": pa.array([-128, 0, 127], pa.int8()),
            "uint16": pa.array([0, 1, 65535], pa.uint16()),
            "int32": pa.array([-1, 0, 1], pa.int32()),
            "uint32": pa.array([0, 1, 2**32 - 1], pa.uint32()),
            "uint64": pa.array([0, 1, 2**64 - 1], pa.uint64()),
            "float16": np.array([1.5, -2, 0], "f2"),
            "float64": [0.1, -2.5, 1e300],
            "holes": pa.array([1, None, -3], pa.int16()),
            "pairs": pa.array([[1, 2], [3, None], [5, 6]], pa.list_(pa.float32(), 2)),
            "grids": np.arange(18).reshape(3, 2, 3).tolist(),
            "point": [{"x": 1.0, "tag": "a"}, {"x": 2.0, "tag": "b"}, {"x": 3.0, "tag": "c"}],
            "ragged": [[1, 2], [3], [4, 5, 6]],
            "short_end": [[1, 2], [3, 4], [5]],
            "null_list": [[1], None, [2]],
            "big_holes": [2**60 + 1, None, 0],
            "price": [decimal.Decimal("1.25")] * 3,
            "day": [datetime.date(2020, 1, 1)] * 3,
            "map": pa.array([[(1, 2)]] * 3, pa.map_(pa.int32(), pa.int32())),
        }
    )
    folder = HERE.parent / "parquet" / "testdata"
    folder.mkdir(exist_ok=True)
    common = {"store_schema": False, "write_statistics": False, "store_decimal_as_integer": True}
    pq.write_table(table, folder / "dictionary.parquet", row_group_size=2, **common)
    pq.write_table(
        table, folder / "plain-v2.parquet", use_dictionary=False, data_page_version="2.0", compression="zstd", **common
    )
    pq.write_table(table.select(["int32", "pairs"]).slice(0, 0), folder / "empty.parquet", **common)


if __name__ == "__main__":
    write_arrays()
    write_tables()
