"""Shards, token windows and images: `tensorbench data bench` beside pyarrow, NumPy and PyTorch with Pillow."""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from measure import REPOSITORY, Measurement, medians, python_call, report
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader

RNG = np.random.default_rng(42)
ROUNDS = 3


def command(binary: Path, path: Path, threads: int, *flags: str) -> list[str]:
    workers = threads if threads > 1 else 0
    return [str(binary), "data", "bench", "--format=json", f"--workers={workers}", "--budget=4s", *flags, str(path)]


def ours(binary: Path, path: Path, threads: int, *flags: str) -> Measurement:
    """Measures the seconds of an epoch."""

    def measure() -> float:
        env = {**os.environ, "GOMAXPROCS": str(threads)}
        done = subprocess.run(command(binary, path, threads, *flags), env=env, capture_output=True, check=True)
        result = json.loads(done.stdout)
        return float(result["samples"] / result["runs"][0]["samples_per_second"])

    return measure


def arrow_epoch(paths: list[Path], shuffle: bool) -> None:
    """Decodes each file again, and shuffles only within it."""
    for path in paths:
        table = pq.ParquetFile(path).read()
        columns = [column.to_numpy() for column in table.columns]
        if shuffle:
            order = RNG.permutation(len(table))
            columns = [column.take(order) for column in columns]
        for start in range(0, len(table), 256):
            _ = [column[start : start + 256] for column in columns]


def compare_parquet(binary: Path, folder: Path) -> None:
    paths = [folder / f"{i:03}.parquet" for i in range(6)]
    for path in paths:
        table = pa.table({f"c{i}": RNG.standard_normal(100_000, np.float32) for i in range(32)})
        pq.write_table(table, path, row_group_size=25_000)
    for threads in (1, 2):
        pa.set_cpu_count(threads)
        peer = f"pyarrow {pa.__version__} and NumPy"
        measurements = {
            "tensorbench": ours(binary, folder, threads, "--batch=256"),
            "the same, decoding each epoch": ours(binary, folder, threads, "--batch=256", "--cache=20MiB"),
            peer: python_call(partial(arrow_epoch, paths, True), 1),
            "pyarrow, not shuffled": python_call(partial(arrow_epoch, paths, False), 1),
        }
        report(
            f"Parquet, 6 shards of 100,000 x 32 float32, {threads} threads", medians(measurements, ROUNDS), {peer: 1.5}
        )
    for shards in (6, 60):
        for i in range(len(paths), shards):
            os.link(paths[i % len(paths)], folder / f"{i:03}.parquet")
        # A shell stands between, or the peak would start at this process's own.
        measured = ["sh", "-c", '"$@" >/dev/null 2>&1 & while grep VmHWM /proc/$!/status; do sleep 0.05; done', "sh"]
        lines = subprocess.run(
            [*measured, *command(binary, folder, 2, "--batch=256", "--budget=10s")], capture_output=True, check=False
        )
        print(f"  peak with {shards} shards: {int(lines.stdout.split()[-2]) / 1024:.0f} MiB", flush=True)


def window_epoch(tokens: Any) -> None:
    starts = RNG.permutation(len(tokens) // 1024) * 1024
    for first in range(0, len(starts), 32):
        np.stack([tokens[start : start + 1024] for start in starts[first : first + 32]])


def compare_tokens(binary: Path, folder: Path) -> None:
    path = folder / "train.bin"
    RNG.integers(0, 50_000, 1 << 26, np.uint16).tofile(path)
    peer = f"NumPy {np.__version__} memmap loop"
    measurements = {
        "tensorbench": ours(binary, path, 1, "--batch=32", "--tokens=uint16"),
        peer: python_call(partial(window_epoch, np.memmap(path, np.uint16, "r")), 1),
    }
    report("Windows of 1,024 from 64 Mi tokens, batch 32, 1 thread", medians(measurements, ROUNDS), {peer: 5})


class Pictures:
    def __init__(self, paths: list[Path], size: int) -> None:
        self.paths, self.size = paths, size

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        picture = Image.open(self.paths[index]).convert("RGB").resize((self.size, self.size), Image.Resampling.BILINEAR)
        return torch.from_numpy(np.array(picture)), index % 2


def torch_epoch(loader: Any) -> None:
    for pictures, _ in loader:
        pictures.float().mul_(1 / 255)


def compare_images(binary: Path, folder: Path, kind: str, stored: tuple[int, int], size: int, count: int) -> None:
    paths = [folder / str(i % 2) / f"{i}.{kind}" for i in range(count)]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        noise = Image.fromarray(RNG.integers(0, 256, (stored[1], stored[0], 3), np.uint8))
        noise.filter(ImageFilter.BoxBlur(2)).save(path, quality=90)
    torch.set_num_threads(1)
    for threads, workers in ((1, 0), (2, 2)):
        loader = DataLoader(Pictures(paths, size), 32, True, num_workers=workers, persistent_workers=workers > 0)
        torch_epoch(loader)
        peer = f"PyTorch {torch.__version__} with Pillow"
        measurements = {
            "tensorbench": ours(binary, folder, threads, "--batch=32", f"--image-size={size}"),
            peer: python_call(partial(torch_epoch, loader), 1),
        }
        title = f"{count} {kind} of {stored[0]} x {stored[1]} to {size} x {size} float32, {threads} threads"
        report(title, medians(measurements, ROUNDS), {peer: 1.5 if kind == "png" else 1})


def main() -> None:
    with tempfile.TemporaryDirectory() as built:
        binary = Path(built) / "tensorbench"
        subprocess.run(["go", "build", "-o", binary, "./cmd/tensorbench"], cwd=REPOSITORY, check=True)
        for compare in (
            compare_parquet,
            compare_tokens,
            partial(compare_images, kind="png", stored=(32, 32), size=32, count=4096),
            partial(compare_images, kind="png", stored=(256, 256), size=224, count=256),
            partial(compare_images, kind="jpg", stored=(500, 375), size=224, count=256),
        ):
            with tempfile.TemporaryDirectory() as folder:
                compare(binary, Path(folder))


if __name__ == "__main__":
    main()
