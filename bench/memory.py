"""Times the ops that memory should bound beside PyTorch, ggml and a copy that moves as many bytes.

Every result is contiguous, as ggml's API demands. The worst case comes first.
"""

import argparse
import ctypes
import json
import math
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from timing import set_up_torch, torch_ms
from torch import Tensor
from torch.nn import functional

REPEATS = 500
GPU_ROUNDS = 16
GRAPHS = ("chain", "layers", "cells")
Row = dict[str, Any]


@dataclass
class Operands:
    """Those of memory.c, with PyTorch's order of axes."""

    x: Tensor

    def random(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self.x.device, dtype=self.x.dtype) * 2 - 1

    y = cached_property(lambda o: o.random(*o.x.shape))
    row = cached_property(lambda o: o.random(o.x.shape[3]))
    column = cached_property(lambda o: o.random(o.x.shape[2], 1))
    channel = cached_property(lambda o: o.random(o.x.shape[1], 1, 1))
    square = cached_property(lambda o: o.random(o.x.shape[3], o.x.shape[3]))
    upper = cached_property(lambda o: torch.ones(o.x.shape[2:], device=o.x.device, dtype=torch.bool).triu(1))
    indices = cached_property(lambda o: torch.randint(o.x.shape[2], o.x.shape[2:3], device=o.x.device))
    turns = cached_property(lambda o: torch.polar(*[o.random(o.x.shape[1], 1, o.x.shape[3] // 2)] * 2))
    cosines = cached_property(lambda o: o.random(o.x.shape[1], 1, o.x.shape[3]))


def rope_halves(o: Operands) -> Tensor:
    return torch.mul(o.x, o.cosines).addcmul_(o.x.roll(o.x.shape[3] // 2, 3), o.cosines)


def swiglu(o: Operands) -> Tensor:
    gate, value = o.x.chunk(2, 3)
    return functional.silu(gate).mul_(value)


def layer_norm(o: Operands, x: Tensor) -> Tensor:
    return functional.layer_norm(x, o.row.shape, o.row, o.row)


def cell(o: Operands, x: Tensor) -> Tensor:
    left, right = (functional.linear(x, o.square) + o.y).chunk(2, -1)
    return torch.cat((left.sigmoid(), right.tanh()), -1).mul(o.row)


def repeated(step: Callable[[Operands, Tensor], Tensor], count: int) -> Callable[[Operands], Tensor]:
    def run(o: Operands) -> Tensor:
        x = o.x
        for _ in range(count):
            x = step(o, x)
        return x

    return run


OPS: dict[str, Callable[[Operands], Any]] = {
    "copy": lambda o: o.x.clone(memory_format=torch.contiguous_format),
    "cast": lambda o: o.x.to(
        torch.float16 if o.x.dtype == torch.float32 else torch.float32, memory_format=torch.contiguous_format
    ),
    "add": lambda o: o.y + o.x,
    "div": lambda o: o.x / o.y,
    "add_row": lambda o: o.x + o.row,
    "mul_column": lambda o: o.x * o.column,
    "add_channel": lambda o: o.x + o.channel,
    "scale": lambda o: o.x * 0.5,
    "clamp": lambda o: o.x.clamp(-0.5, 0.5),
    "relu": lambda o: o.x.relu(),
    "gelu": lambda o: functional.gelu(o.x, approximate="tanh"),
    "gelu_erf": lambda o: functional.gelu(o.x),
    "silu": lambda o: functional.silu(o.x),
    "sigmoid": lambda o: o.x.sigmoid(),
    "tanh": lambda o: o.x.tanh(),
    "elu": lambda o: functional.elu(o.x),
    "softplus": lambda o: functional.softplus(o.x),
    "hardswish": lambda o: functional.hardswish(o.x),
    "exp": lambda o: o.x.exp(),
    "log": lambda o: o.x.abs().log_(),
    "sqrt": lambda o: o.x.abs().sqrt_(),
    "sin": lambda o: o.x.sin(),
    "sum": lambda o: o.x.sum(),
    "sum_rows": lambda o: o.x.sum(3),
    "sum_columns": lambda o: o.x.sum((0, 1, 2)),
    "sum_channels": lambda o: o.x.sum((0, 2, 3)),
    "argmax": lambda o: o.x.argmax(3),
    "softmax": lambda o: o.x.softmax(3),
    "masked_softmax": lambda o: o.square.add(o.x, alpha=0.125).softmax(3),
    "softmax_back": lambda o: torch._softmax_backward_data(o.x, o.y, 3, o.x.dtype),
    "causal_mask": lambda o: o.x.masked_fill(o.upper, -math.inf),
    "cross_entropy": lambda o: functional.cross_entropy(o.x[0, 0], o.y[0, 0]),
    "layer_norm": lambda o: layer_norm(o, o.x),
    "rms_norm": lambda o: functional.rms_norm(o.x, o.row.shape, o.row),
    "group_norm": lambda o: functional.group_norm(o.x, 32, o.channel.view(-1), o.channel.view(-1)),
    "max_pool2": lambda o: functional.max_pool2d(o.x, 2),
    "max_pool3": lambda o: functional.max_pool2d(o.x, 3, 2, 1),
    "mean_pool3": lambda o: functional.avg_pool2d(o.x, 3, 1, 1),
    "global_pool": lambda o: o.x.mean((2, 3)),
    "concat_rows": lambda o: torch.cat((o.x, o.y), 3),
    "concat_channels": lambda o: torch.cat((o.x, o.y), 1),
    "pad": lambda o: functional.pad(o.x, (0, 1, 0, 1)),
    "repeat": lambda o: o.x.repeat(1, 1, 2, 2),
    "get_rows": lambda o: o.x[0, 0].index_select(0, o.indices).float(),
    "get_rows_back": lambda o: o.x.new_zeros(o.x.shape[2:]).index_add_(0, o.indices, o.x[0, 0]),
    "swiglu": swiglu,
    "rope": lambda o: torch.view_as_complex(o.x.unflatten(3, (-1, 2))) * o.turns,
    "rope_halves": rope_halves,
    "nearest": lambda o: functional.interpolate(o.x, scale_factor=2),
    "bilinear": lambda o: functional.interpolate(o.x, scale_factor=2, mode="bilinear"),
    "reflect": lambda o: functional.pad(o.x[0], (3, 3), "reflect"),
    "roll": lambda o: o.x.roll((3, 3), (2, 3)),
    "im2col": lambda o: functional.unfold(o.x, 3, padding=1),
    "argsort": lambda o: o.x.argsort(3),
    "top_k": lambda o: o.x.topk(8, 3).indices,
    "chain": repeated(lambda o, x: x + o.y, 4 * REPEATS),
    "layers": repeated(lambda o, x: x + functional.silu(functional.linear(layer_norm(o, x), o.square)), REPEATS),
    "cells": repeated(cell, REPEATS),
}


def time_torch(case: str, args: argparse.Namespace) -> float:
    op, shape, *rest = case.split(":")
    ne = [*map(int, shape.split("x")), 1, 1, 1][:4]
    order = [int(digit) for digit in (rest[0] if rest and rest[0].isdigit() else "0123")]
    device = "cpu" if args.device.upper() == "CPU" else "cuda"
    stored = torch.rand([ne[axis] for axis in order[::-1]], device=device) * 2 - 1
    x = (stored.half() if "f16" in rest else stored).permute([3 - order.index(axis) for axis in (3, 2, 1, 0)])
    operands = Operands(x)
    rounds = 1 if device == "cpu" or op in GRAPHS else GPU_ROUNDS

    def run() -> None:
        for _ in range(rounds):
            OPS[op](operands).contiguous()

    return 1e3 * torch_ms(run, device, args.seconds) / rounds


def run_program(program: str, cases: list[str], args: argparse.Namespace) -> dict[str, Row]:
    """Skips a case that ends the program, as ggml does for what it lacks."""
    rows: dict[str, Row] = {}
    options = ["--device", args.device, "--threads", str(args.threads), "--seconds", str(args.seconds)]
    while cases:
        environment = {**os.environ, "GGML_NO_BACKTRACE": "1"}
        done = subprocess.run([program, *options, *cases], capture_output=True, text=True, env=environment)
        lines = done.stdout.splitlines()
        rows |= {row["case"]: row for row in map(json.loads, lines)}
        if done.returncode != 0 and program == args.lathe:
            sys.exit(done.stderr)
        cases = cases[len(lines) + 1 :]
    return rows


def copy_like(row: Row) -> str:
    """A plain copy with about the traffic of the case, which therefore meets the same level of the cache."""
    return f"copy:{round(2 ** (round(4 * math.log2(row['bytes'] / 8)) / 4))}"


def enlarged(row: Row, megabytes: float) -> str:
    """The case with at least that much traffic: with more rows, or for images a larger batch."""
    op, shape, *rest = row["case"].split(":")
    ne = [*map(int, shape.split("x"))]
    ne += [1] * (len(ne) % 2)
    ne[-1] *= math.ceil(megabytes * 1e6 / row["bytes"])
    return ":".join([op, "x".join(map(str, ne)), *rest])


def measure(args: argparse.Namespace) -> dict[str, Row]:
    """Each contender's best median over the rounds, which take turns so that all meet the same noise."""
    rows: dict[str, Row] = {}

    def note(case: str, contender: str, us: float) -> None:
        rows[case][contender] = min(us, rows[case].get(contender, math.inf))

    for _ in range(args.rounds):
        for case, row in run_program(args.lathe, args.cases, args).items():
            rows.setdefault(case, row)
            note(case, "lathe", row["us"])
        single = {case: copy_like(row) for case, row in rows.items() if case.split(":")[0] not in GRAPHS}
        copies = run_program(args.lathe, sorted(set(single.values())), args)
        for case, copy in single.items():
            note(case, "copy", copies[copy]["us"] * rows[case]["bytes"] / copies[copy]["bytes"])
        for case in rows:
            note(case, "pytorch", time_torch(case, args))
        for case, row in run_program(args.ggml, args.cases * bool(args.ggml), args).items():
            note(case, "ggml", row["us"])
    return rows


def lead(row: Row) -> float:
    return float(min(row["pytorch"], row.get("ggml", math.inf)) / row["lathe"])


def print_table(rows: list[Row]) -> None:
    print(f"{'case':40} {'lathe us':>9} {'pytorch':>9} {'ggml':>9} {'lead':>7} {'of a copy':>9}")
    for row in rows:
        times = " ".join(f"{row.get(name, math.nan):9.1f}" for name in ("lathe", "pytorch", "ggml"))
        pace = f"{row['copy'] / row['lathe']:9.0%}" if "copy" in row else f"{row['lathe'] / row['nodes']:.2f} us a node"
        print(f"{row['case']:40} {times} {lead(row):6.2f}x {pace}")
    leads = [lead(row) for row in rows]
    shares = [row["copy"] / row["lathe"] for row in rows if "copy" in row]
    print(f"over the better peer: geometric mean {statistics.geometric_mean(leads):.2f}x, least {min(leads):.2f}x")
    print(f"at 80% of a copy's bandwidth or more: {sum(share >= 0.8 for share in shares)} of {len(shares)}")


def keep_freed_memory() -> None:
    """PyTorch allocates each result, and should not pay for fresh pages where the others reuse theirs."""
    if sys.platform == "linux":
        trim_threshold, mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="as for bench-memory (default: those of memory_cases[_gpu].txt)")
    parser.add_argument("--lathe", default="build/release/bench/bench-memory", help="default: %(default)s")
    parser.add_argument("--ggml", help="bench/bench-memory-ggml, from a build with -DLATHE_PEER_GGML=PREFIX")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seconds", type=float, default=0.02, help="for each case and contender")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument(
        "--megabytes", type=float, help="enlarge each op to that much traffic, and leave out the graphs"
    )
    args = parser.parse_intermixed_args()
    listing = "memory_cases.txt" if args.device.upper() == "CPU" else "memory_cases_gpu.txt"
    lines = Path(__file__).with_name(listing).read_text().splitlines()
    args.cases = args.cases or [word for line in lines for word in line.split("#")[0].split()]
    if args.megabytes:
        ops = [case for case in args.cases if case.split(":")[0] not in GRAPHS]
        args.cases = [enlarged(row, args.megabytes) for row in run_program(args.lathe, ops, args).values()]
    set_up_torch(args.threads)
    keep_freed_memory()
    print_table(sorted(measure(args).values(), key=lead))


if __name__ == "__main__":
    main()
