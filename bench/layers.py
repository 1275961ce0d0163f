"""Times the depthwise and transposed convolutions of bench-layers beside PyTorch, in its better layout, and ggml."""

import argparse
import math
import os
import subprocess
from collections.abc import Callable
from functools import partial

import torch
from timing import set_up_torch, torch_ms
from torch import Tensor
from torch.nn import functional

GPU_COPIES = 8
Layer = tuple[Callable[[Tensor, Tensor], Tensor], tuple[int, ...], tuple[int, ...]]


def depthwise(kernel: int, side: int, channels: int, stride: int) -> Layer:
    op = partial(functional.conv2d, stride=stride, padding=kernel // 2, groups=channels)
    return op, (1, channels, side, side), (channels, 1, kernel, kernel)


def transposed(kernel: tuple[int, int], channels: tuple[int, int], size: tuple[int, int], stride: int) -> Layer:
    op = partial(functional.conv_transpose2d, stride=(stride if kernel[0] > 1 else 1, stride))
    return op, (1, channels[0], *size), (*channels, *kernel)


LAYERS: dict[str, Layer] = {
    "depthwise 3x3 on 112x112x96": depthwise(3, 112, 96, 1),
    "depthwise 3x3 on 112x112x96, stride 2": depthwise(3, 112, 96, 2),
    "depthwise 7x7 on 14x14x384": depthwise(7, 14, 384, 1),
    "depthwise 3x3 on 56x56x144": depthwise(3, 56, 144, 1),
    "depthwise 3x3 on 14x14x576": depthwise(3, 14, 576, 1),
    "depthwise 3x3 on 7x7x960": depthwise(3, 7, 960, 1),
    "depthwise 5x5 on 28x28x240, stride 2": depthwise(5, 28, 240, 2),
    "depthwise 7x1 on 1500x512": (
        partial(functional.conv2d, padding=(0, 3), groups=512),
        (1, 512, 1, 1500),
        (512, 1, 1, 7),
    ),
    "transposed 16 256->128 on 800, stride 8": transposed((1, 16), (256, 128), (1, 800), 8),
    "transposed 4 64->32 on 12800, stride 2": transposed((1, 4), (64, 32), (1, 12800), 2),
    "transposed 4x4 128->64 on 32x32": transposed((4, 4), (128, 64), (32, 32), 2),
    "transposed 2x2 256->64 on 64x64": transposed((2, 2), (256, 64), (64, 64), 2),
}


def run_program(program: str, args: argparse.Namespace) -> dict[str, float]:
    options = ["--device", args.device, "--threads", str(args.threads), "--seconds", str(args.seconds)]
    printed = subprocess.run([program, *options, *LAYERS], stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = (line.split(" us ")[0].rsplit(maxsplit=1) for line in printed.splitlines() if " us " in line)
    return {name: float(us) for name, us in rows}


def time_torch(layer: Layer, layout: torch.memory_format, args: argparse.Namespace) -> float:
    device, copies = ("cpu", 1) if args.device.upper() == "CPU" else ("cuda", GPU_COPIES)
    op, *shapes = layer
    operands = [[torch.rand(s, device=device).contiguous(memory_format=layout) for s in shapes] for _ in range(copies)]
    return 1e3 * torch_ms(lambda: [op(*pair) for pair in operands], device, args.seconds) / copies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lathe", default="build/release/bench/bench-layers", help="default: %(default)s")
    parser.add_argument("--ggml", help="bench/bench-layers-ggml, from a build with -DLATHE_PEER_GGML=PREFIX")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=0.1, help="for each layer and contender")
    args = parser.parse_args()
    set_up_torch(args.threads)
    lathe = run_program(args.lathe, args)
    ggml = run_program(args.ggml, args) if args.ggml else {}
    print(f"{'layer':42} {'lathe us':>9} {'pytorch':>9} {'ggml':>9}")
    for name, layer in LAYERS.items():
        pytorch = min(time_torch(layer, layout, args) for layout in (torch.contiguous_format, torch.channels_last))
        print(f"{name:42} {lathe[name]:9.1f} {pytorch:9.1f} {ggml.get(name, math.nan):9.1f}")


if __name__ == "__main__":
    main()
