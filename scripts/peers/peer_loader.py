"""One shuffled epoch of Fashion-MNIST: tensorbench, PyTorch's DataLoader and NumPy."""

import gzip
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import go_benchmark, go_suite, medians, python_call, report
from torch.utils.data import BatchSampler, DataLoader, RandomSampler, TensorDataset

FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
BATCH = 64
# The mean and std of the pixels, in their own units of 0 to 255.
MEAN, SCALE = 0.2860 * 255, 1 / (0.3530 * 255)


def read_idx(name: str, header_bytes: int) -> Any:
    if not (FOLDER / name).exists():
        sys.exit(f"peers: no {FOLDER / name}; install Debian's dataset-fashion-mnist or set FASHION_MNIST")
    return np.frombuffer(gzip.decompress((FOLDER / name).read_bytes()), np.uint8, offset=header_bytes).copy()


def numpy_epoch(images: Any, labels: Any, rng: Any) -> None:
    order = rng.permutation(len(labels))
    for start in range(0, len(order), BATCH):
        indices = order[start : start + BATCH]
        batch = images.take(indices, axis=0).astype(np.float32)
        batch -= np.float32(MEAN)
        batch *= np.float32(SCALE)
        labels.take(indices)


def torch_epoch(loader: Any) -> None:
    for images, _ in loader:
        images.float().sub_(MEAN).mul_(SCALE)


def main() -> None:
    images = read_idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    labels = read_idx("train-labels-idx1-ubyte.gz", 8)
    samples = TensorDataset(torch.from_numpy(images), torch.from_numpy(labels))

    def fastest(**options: Any) -> tuple[int, Any]:
        """Tries each worker count, after an epoch that starts the workers."""
        times = {}
        loaders = {
            n: DataLoader(samples, num_workers=n, persistent_workers=n > 0, **options)
            for n in {0, 1, 2, min(os.cpu_count() or 1, 8)}
        }
        for workers, loader in loaders.items():
            torch_epoch(loader)
            times[workers] = python_call(partial(torch_epoch, loader))()
        best = min(times, key=lambda workers: times[workers])
        return best, loaders[best]

    workers, usual = fastest(batch_size=BATCH, shuffle=True)
    # Indexing a whole batch at once spares the DataLoader its work on each sample.
    tuned_workers, tuned = fastest(batch_size=None, sampler=BatchSampler(RandomSampler(samples), BATCH, False))
    torch_name = f"PyTorch {torch.__version__} DataLoader, {workers} workers"
    numpy_name = f"NumPy {np.__version__} loop"
    with go_suite() as suite:
        seconds = medians(
            {
                "tensorbench": go_benchmark(suite, "^BenchmarkFashionEpoch$"),
                "tensorbench, no workers": go_benchmark(suite, "^BenchmarkFashionWorkers$/^workers=0$"),
                torch_name: python_call(partial(torch_epoch, usual)),
                f"the same, indexed by batch, {tuned_workers} workers": python_call(partial(torch_epoch, tuned)),
                numpy_name: python_call(partial(numpy_epoch, images, labels, np.random.default_rng(42))),
            }
        )
    report("Fashion-MNIST, one shuffled epoch, batch 64, to float32", seconds, {torch_name: 30, numpy_name: 4})


if __name__ == "__main__":
    main()
