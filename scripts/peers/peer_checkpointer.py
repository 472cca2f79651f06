"""The checkpointer beside PyTorch and safetensors. Arguments pick from: step save pause load first."""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import safetensors.numpy
import safetensors.torch
import torch
from measure import Measurement, go_benchmark, go_suite, medians, python_call, report

LAYERS = 64
SAVES = 6
Model = dict[str, torch.Tensor]


def ours(suite: Path, name: str, runs: int, check: str = "on") -> Measurement:
    env = {"TENSORBENCH_MEMORY": "off", "TENSORBENCH_CHECK": check}
    return go_benchmark(suite, f"^Benchmark{name}$", f"{runs}x", env)


def warm(work: Callable[[], object], at_least: float) -> Measurement:
    work()
    return python_call(work, at_least)


def on_backed_memory(measurements: dict[str, Measurement]) -> dict[str, Measurement]:
    """Touches and frees 2 GiB before each measurement.

    A virtual machine's host takes idle pages back, and the first to touch them again waits up to
    a second. Without this, whoever runs after the hungriest process is spared that wait.
    """

    def prepared(measure: Measurement) -> float:
        bytearray(b"x") * (2 << 30)
        return measure()

    return {name: partial(prepared, measure) for name, measure in measurements.items()}


def new_model() -> Model:
    return {f"layer{i:04}": torch.randn(1 << 20) * 0.02 for i in range(LAYERS)}


def compare_step(suite: Path, _folder: Path) -> None:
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

    peer = f"PyTorch {torch.__version__} foreach"
    seconds = medians(
        {
            "tensorbench": ours(suite, "GradientStep", 15),
            peer: warm(step, 0.6),
            "the same, mean and clip fused by hand": warm(fused_step, 0.6),
        }
    )
    report("Mean of 4 micro-batches of 64 x 262,144 float32, clipped to norm 1", seconds, {peer: 1.15})


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def durably(write: Callable[[Path], object], path: Path) -> Callable[[], None]:
    """Returns a save that replaces the one before, as a store with Keep 1 does."""

    def save() -> None:
        temporary = path.with_suffix(".tmp")
        write(temporary)
        sync(temporary)
        temporary.replace(path)
        sync(path.parent)

    return save


def compare_save(suite: Path, folder: Path) -> None:
    model = new_model()

    def write_raw(path: Path) -> None:
        with path.open("wb") as file:
            for tensor in model.values():
                file.write(tensor.numpy().data)

    def series(write: Callable[[Path], object]) -> Measurement:
        """Does as our benchmark: a new folder, one save off the clock, and the same number on it."""

        def measure() -> float:
            with tempfile.TemporaryDirectory(dir=folder) as empty:
                save = durably(write, Path(empty) / "model")
                save()
                return timeit.timeit(save, number=SAVES) / SAVES

        return measure

    peers = {
        "raw write and fsync": series(write_raw),
        "safetensors and fsync": series(lambda path: safetensors.torch.save_file(model, path)),
    }
    seconds = medians(on_backed_memory({"tensorbench": ours(suite, "LargeCheckpointSave", SAVES, check="off"), **peers}))
    report("Durable save of 64 x 4 MiB; only ours has checksums", seconds, dict.fromkeys(peers, 1))


def compare_pause(suite: Path, _folder: Path) -> None:
    seconds = medians(
        {
            "tensorbench": ours(suite, "LargeCheckpointPause", 3),
            "one copy": ours(suite, "LargeCheckpointCopy", 10),
        },
        rounds=3,
    )
    report("Pause of an asynchronous save of 64 x 4 MiB", seconds, {"one copy": 0.67})


def write_files(model: Model, folder: Path) -> tuple[Path, Path]:
    plain, pickled = folder / "model.safetensors", folder / "model.pt"
    durably(lambda path: safetensors.torch.save_file(model, path), plain)()
    durably(lambda path: torch.save(model, path), pickled)()
    return plain, pickled


def compare_load(suite: Path, folder: Path) -> None:
    model = new_model()
    plain, pickled = write_files(model, folder)

    # safetensors.torch.load_file only maps the file, so these two also read it.
    def load() -> Model:
        return {name: tensor.clone() for name, tensor in safetensors.torch.load_file(plain).items()}

    def load_into() -> None:
        for name, tensor in safetensors.torch.load_file(plain).items():
            model[name].copy_(tensor)

    seconds = medians(
        {
            "tensorbench": ours(suite, "LargeCheckpointLoad", 40),
            "safetensors.torch": warm(load, 0.6),
            "safetensors.numpy": warm(lambda: safetensors.numpy.load_file(plain), 0.6),
            "torch.load": warm(lambda: torch.load(pickled), 0.6),
        }
    )
    targets = dict.fromkeys(("safetensors.torch", "safetensors.numpy", "torch.load"), 1)
    report("Load of 64 x 4 MiB from the page cache; only ours is verified", seconds, targets)
    seconds = medians(
        {
            "tensorbench": ours(suite, "LargeCheckpointLoadInto", 10),
            "safetensors.torch": warm(load_into, 0.5),
        }
    )
    report("The same, into existing buffers", seconds, {"safetensors.torch": 1.2})


def first_call(module: str, function: str, path: Path) -> Measurement:
    program = (
        f"import sys, time, {module}; start = time.perf_counter(); "
        f"model = {module}.{function}(sys.argv[1]); print(time.perf_counter() - start)"
    )
    return lambda: float(subprocess.check_output([sys.executable, "-c", program, path]))


def compare_first_load(suite: Path, folder: Path) -> None:
    """A resumed run loads once, and pays for touching new memory."""
    plain, pickled = write_files(new_model(), folder)
    loads = {
        "tensorbench": ours(suite, "LargeCheckpointLoad", 1, check="off"),
        "safetensors.numpy": first_call("safetensors.numpy", "load_file", plain),
        "torch.load": first_call("torch", "load", pickled),
    }
    seconds = medians(on_backed_memory(loads))
    report("The first such load in a process", seconds, {"safetensors.numpy": 1, "torch.load": 1})


def main() -> None:
    torch.manual_seed(0)
    parts = {
        "step": compare_step,
        "save": compare_save,
        "pause": compare_pause,
        "load": compare_load,
        "first": compare_first_load,
    }
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"peers: {sorted(unknown)} is not among {list(parts)}")
    with go_suite() as suite:
        for name in sys.argv[1:] or parts:
            with tempfile.TemporaryDirectory() as folder:
                parts[name](suite, Path(folder))


if __name__ == "__main__":
    main()
