"""Time PyTorch and safetensors on the work of the checkpointer's benchmarks.

Prints Go's benchmark text format. The Go side is BenchmarkGradientStep and
BenchmarkLargeCheckpoint* in benchmarks/suites. An argument picks the rows whose
name contains it.
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import safetensors.torch
import torch

LAYERS = 64
Model = dict[str, torch.Tensor]


def measure(name: str, work: Callable[[], object], runs: int) -> None:
    """Print the median time of work, after one run to warm up."""
    if len(sys.argv) > 1 and sys.argv[1] not in name:
        return
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter_ns()
        result = work()
        times.append(time.perf_counter_ns() - start)
        del result  # freeing is off the clock
    print(f"Benchmark{name}\t{runs}\t{statistics.median(times):.0f} ns/op", flush=True)


def gradient_step() -> None:
    """Take the mean of 4 micro-batches in place, and clip it to norm 1."""
    batches = [[torch.randn(262_144) * 0.02 for _ in range(LAYERS)] for _ in range(4)]
    sums = [torch.zeros_like(grad) for grad in batches[0]]

    def accumulate() -> None:
        torch._foreach_copy_(sums, batches[0])
        for batch in batches[1:]:
            torch._foreach_add_(sums, batch)

    def norm() -> float:
        return float(torch.linalg.vector_norm(torch.stack(torch._foreach_norm(sums))))

    def step() -> None:
        accumulate()
        torch._foreach_div_(sums, len(batches))
        torch._foreach_mul_(sums, min(1.0, 1.0 / norm()))  # as clip_grad_norm_ does

    def fused_step() -> None:
        accumulate()
        torch._foreach_mul_(sums, min(1.0 / len(batches), 1.0 / norm()))

    measure("GradientStep/peer=pytorch", step, 30)
    measure("GradientStep/peer=pytorch-fused", fused_step, 30)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def durably(write: Callable[[Path], object], path: Path) -> Callable[[], None]:
    """Return a save that replaces the one before, as a store with Keep 1 does."""

    def save() -> None:
        temporary = path.with_suffix(".tmp")
        write(temporary)
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)

    return save


def save_and_load(folder: Path) -> None:
    model = {f"layer{i:04}": torch.randn(1 << 20) * 0.02 for i in range(LAYERS)}
    plain, pickled = folder / "model.safetensors", folder / "model.pt"

    def write_raw(path: Path) -> None:
        with path.open("wb") as file:
            for tensor in model.values():
                file.write(tensor.numpy().data)

    def write_plain(path: Path) -> None:
        safetensors.torch.save_file(model, path)

    def load_plain() -> Model:
        # load_file only maps the file, so read it to have it in memory.
        mapped = safetensors.torch.load_file(plain)
        return {name: tensor.clone() for name, tensor in mapped.items()}

    def load_plain_into() -> None:
        for name, tensor in safetensors.torch.load_file(plain).items():
            model[name].copy_(tensor)

    measure("LargeCheckpointSave/peer=raw", durably(write_raw, folder / "raw"), 7)
    measure("LargeCheckpointSave/peer=safetensors", durably(write_plain, plain), 7)
    durably(write_plain, plain)()
    durably(lambda path: torch.save(model, path), pickled)()
    measure("LargeCheckpointLoad/peer=safetensors", load_plain, 15)
    measure("LargeCheckpointLoad/peer=torch.load", lambda: torch.load(pickled), 15)
    measure("LargeCheckpointLoadInto/peer=safetensors", load_plain_into, 15)


def main() -> None:
    torch.manual_seed(0)
    gradient_step()
    with tempfile.TemporaryDirectory() as folder:
        save_and_load(Path(folder))


if __name__ == "__main__":
    main()
