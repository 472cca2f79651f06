"""Conversions between float32 and the floats of 16 bits, and the roofline, beside PyTorch on one thread."""

import json
import subprocess
from functools import partial

import torch
from measure import REPOSITORY, go_benchmark, go_suite, medians, python_call, report


def compare_conversions() -> None:
    peer = f"PyTorch {torch.__version__}"
    with go_suite() as suite:
        for size in (1 << 17, 1 << 24):
            for name, dtype in (("bfloat16", torch.bfloat16), ("float16", torch.float16)):
                wide = torch.randn(size)
                narrow = wide.to(dtype)
                for way, dst, src in (("Narrow", narrow, wide), ("Widen", wide, narrow)):
                    measurements = {
                        "tensorbench": go_benchmark(suite, f"^Benchmark{way}$/={size}$/={name}$", "200ms"),
                        peer: python_call(partial(dst.copy_, src), 0.2),
                    }
                    report(f"{way} {size:,} elements, {name}", medians(measurements), {peer: 1})


def place_sgemm() -> None:
    """The best of several, as the roofs are."""
    side = 1024
    a, b, out = (torch.randn(side, side) for _ in range(3))
    seconds = min(python_call(partial(torch.mm, a, b, out=out), 0.05)() for _ in range(20))
    text = f"BenchmarkSgemm 1 {seconds * 1e9:.0f} ns/op {2 * side**3 / seconds:.0f} FLOP/s\n"
    command = ["go", "run", "./cmd/tensorbench", "roofline", "--format=json", "-"]
    placed = json.loads(subprocess.check_output(command, input=text, text=True, cwd=REPOSITORY))
    print(f"\nPyTorch's sgemm reaches {placed['workloads'][0]['share']['one_core']:.0%} of one core's roof")


if __name__ == "__main__":
    torch.set_num_threads(1)
    compare_conversions()
    place_sgemm()
