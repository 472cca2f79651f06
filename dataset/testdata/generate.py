"""Writes the sample files of the tests, so that they come from the formats' own libraries."""

import datetime
import decimal
import io
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
from PIL import Image, ImageOps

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


def write_encodings() -> None:
    """Each type in each of its encodings, with the codecs in turn. Row i holds (37 * i * i) % 101 - 50, or null."""
    rows = np.arange(150)
    values, nulls = (37 * rows * rows) % 101 - 50, rows % 7 == 3
    ways = {
        "bool": ["PLAIN", "RLE"],
        "int8": ["PLAIN"],
        "int32": ["DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT", "DICTIONARY"],
        "int64": ["DELTA_BINARY_PACKED", "DICTIONARY"],
        "float16": ["DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT", "DICTIONARY"],
        "float32": ["BYTE_STREAM_SPLIT"],
        "float64": ["PLAIN", "DICTIONARY"],
    }
    encodings = {f"{dtype} {encoding}": encoding for dtype in ways for encoding in ways[dtype]}
    codecs = itertools.cycle(["NONE", "SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD"])
    folder = HERE.parent / "parquet" / "testdata"
    common = {"store_schema": False, "write_statistics": False}
    pq.write_table(
        pa.table({name: pa.array(values.astype(name.split()[0]), mask=nulls) for name in encodings}),
        folder / "encodings.parquet",
        use_dictionary=[name for name, encoding in encodings.items() if encoding == "DICTIONARY"],
        column_encoding={name: encoding for name, encoding in encodings.items() if encoding != "DICTIONARY"},
        compression=dict(zip(encodings, codecs, strict=False)),
        **common,
    )
    one = pa.table({"x": pa.array([0x12345678], pa.int32())})
    pq.write_table(one, folder / "checksums.parquet", compression="NONE", write_page_checksum=True, **common)
    zeros = pa.table({"x": np.zeros(8 << 20)})
    pq.write_table(zeros, folder / "zeros.parquet", row_group_size=8 << 20, max_rows_per_page=8 << 20, **common)


def write_shards() -> None:
    """Two shards as Hugging Face stores them. Only the second has a null, and the label "ant"."""

    def picture(shade: int) -> dict[str, bytes | str]:
        data = io.BytesIO()
        Image.new("RGB", (4 + shade % 3, 4), (shade, 0, 255)).save(data, "PNG")
        return {"bytes": data.getvalue(), "path": f"{shade}.png"}

    folder = HERE.parent / "parquet" / "testdata" / "shards"
    folder.mkdir(exist_ok=True)
    for shard, labels in enumerate([["dog", "cat"] * 3, ["dog", "ant"] * 3]):
        ids = range(6 * shard, 6 * shard + 6)
        columns = {
            "id": list(ids),
            "image": [picture(i) for i in ids],
            "label": labels,
            "tokens": pa.array([[i] * (i % 4) for i in ids], pa.list_(pa.int32())),
            "pair": pa.array([[i, -i] for i in ids], pa.list_(pa.float32())),
            "count": pa.array([None if i == 8 else i for i in ids], pa.int32()),
            "caption": [f"picture {i}" for i in ids],
        }
        pq.write_table(
            pa.table(columns),
            folder / f"train-{shard}.parquet",
            row_group_size=2,
            store_schema=False,
            use_dictionary=shard == 0,
            column_encoding={"label": "DELTA_BYTE_ARRAY", "caption": "DELTA_LENGTH_BYTE_ARRAY"} if shard else None,
            data_page_version=f"{shard + 1}.0",
            write_statistics=["count"],
        )


def write_images() -> None:
    """One picture in each mode, and what Pillow makes of each at two sizes."""
    folder = HERE.parent / "images" / "testdata"
    (folder / "modes" / "all").mkdir(parents=True, exist_ok=True)
    y, x = np.mgrid[:19, :23]
    picture = Image.fromarray(np.stack([11 * x, 13 * y, 5 * (x + y)], axis=-1).astype("u1"))
    names = ["1.png", "CMYK.jpg", "L.jpg", "L.png", "LA.png", "P.png", "RGB.jpg", "RGB.png", "RGBA.png"]
    paths = [folder / "modes" / "all" / name for name in names]
    for path in paths:
        picture.convert(path.stem).save(path, quality=95)
    for orientation in range(2, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        paths.append(folder / "modes" / "all" / f"turned-{orientation}.{'jpg' if orientation == 6 else 'png'}")
        picture.save(paths[-1], exif=exif, quality=95)
    picture.resize((48, 48)).save(folder / "restarts.jpg", progressive=True, restart_marker_blocks=1)
    # The numbers are those of the constants Filter and Fit.
    filters = {1: Image.Resampling.BILINEAR, 2: Image.Resampling.NEAREST, 3: Image.Resampling.BICUBIC}
    fits = {1: Image.Image.resize, 2: ImageOps.fit, 3: ImageOps.pad}
    ways = [(7, 5, "RGB", 1, 1), (19, 23, "RGB", 1, 1), (24, 9, "L", 1, 1), (7, 5, "RGB", 2, 1), (9, 30, "RGB", 3, 1)]
    ways += [(8, 8, "RGB", 1, 2), (12, 12, "RGB", 1, 3)]
    upright = [ImageOps.exif_transpose(Image.open(path)) for path in paths]
    resized = {
        f"{height}x{width}x{len(mode)} {method} {fit}": np.stack(
            [fits[fit](image.convert(mode), (width, height), filters[method]) for image in upright]
        )
        for height, width, mode, method, fit in ways
    }
    np.savez_compressed(folder / "pillow.npz", **resized)


def write_hints() -> None:
    """What pandas, Arrow and Hugging Face say in the footer, and a table that is sorted by class."""
    folder = HERE.parent / "parquet" / "testdata"
    sizes = pd.Categorical(["high", "low", "high"], ["low", "medium", "high"], ordered=True)
    table = pa.Table.from_pandas(pd.DataFrame({"size": sizes}, index=pd.Index([7, 2, 5], name="row")))
    stored = pa.array([[0, 1, 2, 3, 4, None]] * 3, pa.list_(pa.float32(), 6))
    for name, permutation in [("plain", None), ("turned", [1, 0])]:
        kind = pa.fixed_shape_tensor(pa.float32(), [2, 3], permutation=permutation)
        table = table.append_column(name, pa.ExtensionArray.from_storage(kind, stored))
    table = table.append_column("grid", pa.array([None, [[1.0], [2.0]], [[3.0], [4.0]]]))
    pq.write_table(table, folder / "hints.parquet", write_statistics=False)

    (folder / "splits").mkdir(exist_ok=True)
    for split, names, labels in [("train", ["dog", "cat", "ant"], [2, 0]), ("test", ["dog", "ant"], [1, -1])]:
        features = {"info": {"features": {"label": {"_type": "ClassLabel", "names": names}}}}
        table = pa.table({"label": labels}, metadata={"huggingface": json.dumps(features)})
        pq.write_table(table, folder / "splits" / f"{split}-00000-of-00001.parquet")

    by_class = pa.table({"label": (np.arange(1000) // 100).astype("u1")})
    pq.write_table(by_class, folder / "sorted.parquet", row_group_size=10, store_schema=False, write_statistics=False)


if __name__ == "__main__":
    write_arrays()
    write_tables()
    write_encodings()
    write_shards()
    write_images()
    write_hints()
