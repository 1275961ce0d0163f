"""Runs `lathe bench` beside its peers and prints their times and Lathe's lead over each.

PyTorch runs in the better of its layouts (oneDNN and MKL on a CPU, cuDNN and cuBLAS without TF32 on a GPU), ggml
through the better of its convolution entry points, and OpenBLAS, for products on a CPU, through NumPy.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from timing import median_ms, set_up_torch, torch_ms

GPU_COPIES = 16
Row = dict[str, Any]


def run_program(command: list[str], args: argparse.Namespace) -> dict[str, Row]:
    options = ["--json", "--device", args.device, "--threads", str(args.threads), "--seconds", str(args.seconds)]
    options += ["--weights", args.weights] + ["--chain"] * args.chain + ["--unmarked"] * args.first
    printed = subprocess.run(command + options + args.problems, stdout=subprocess.PIPE, text=True, check=True).stdout
    return {row["problem"]: row for row in json.loads(printed)}


def torch_variants(row: Row, device: str, dtype: torch.dtype) -> list[Callable[[], object]]:
    def random(ne: list[int]) -> torch.Tensor:
        return torch.rand(ne[::-1], device=device, dtype=dtype) * 2 - 1

    def on_each(op: Callable[[torch.Tensor], torch.Tensor], operands: list[torch.Tensor]) -> Callable[[], object]:
        return lambda: [op(operand) for operand in operands]

    weights = random(row["weights_ne"])
    inputs = [random(row["input_ne"]) for _ in range(1 if device == "cpu" else GPU_COPIES)]
    if "stride" not in row:
        matrix = weights[0].squeeze(0).mT
        return [on_each(lambda x: x @ matrix, [x[0].squeeze(0) for x in inputs])]
    window = {"stride": row["stride"][::-1], "padding": row["pad"][::-1], "dilation": row["dilation"][::-1]}
    return [
        on_each(
            partial(torch.nn.functional.conv2d, weight=weights.contiguous(memory_format=layout), **window),
            [x.contiguous(memory_format=layout) for x in inputs],
        )
        for layout in (torch.contiguous_format, torch.channels_last)
    ]


def time_torch(row: Row, args: argparse.Namespace) -> float:
    device = "cpu" if args.device.upper() == "CPU" else "cuda"
    dtype = torch.float16 if device == "cuda" and args.weights != "f32" else torch.float32
    best = min(torch_ms(run, device, args.seconds) for run in torch_variants(row, device, dtype))
    return best if device == "cpu" else best / GPU_COPIES


def time_openblas(row: Row, args: argparse.Namespace) -> float:
    if "stride" in row or args.device.upper() != "CPU":
        return math.inf
    weights, inputs = (np.random.rand(*row[name][::-1]).astype(np.float32) for name in ("weights_ne", "input_ne"))
    return median_ms(lambda: inputs @ weights.swapaxes(-1, -2), args.seconds)


def measure(args: argparse.Namespace) -> list[Row]:
    """Each contender's best median over the rounds, which take turns so that all meet the same noise."""
    rows: dict[str, Row] = {}

    def note(problem: str, contender: str, ms: float, error: float | None = None) -> None:
        if ms < rows[problem]["ms"].get(contender, math.inf):
            rows[problem]["ms"][contender] = ms
            rows[problem]["error"][contender] = math.nan if error is None else error

    for _ in range(args.rounds):
        for problem, row in run_program([args.lathe, "bench"], args).items():
            rows.setdefault(problem, {**row, "ms": {}, "error": {}})
            note(problem, "lathe", row["first_ms" if args.first else "ms"], row["error"])
        for problem, row in rows.items():
            note(problem, "pytorch", time_torch(row, args))
        for problem, row in rows.items():
            note(problem, "openblas", time_openblas(row, args) if args.openblas else math.inf)
        for entry in ([], ["--direct"]) if args.ggml else ():
            for problem, row in run_program([args.ggml, *entry], args).items():
                note(problem, "ggml", row["ms"], row["error"])
    return list(rows.values())


def print_table(rows: list[Row]) -> None:
    peers = [peer for peer in ("pytorch", "ggml", "openblas") if any(peer in row["ms"] for row in rows)]
    width = max(len(row["problem"]) for row in rows)
    print(f"{'problem':{width}} {'lathe ms':>9} {'error':>7}" + "".join(f" {p + ' ms':>11} {'lead':>6}" for p in peers))
    for row in rows:
        ms, errors = row["ms"], row["error"]
        line = f"{row['problem']:{width}} {ms['lathe']:9.4f} {errors['lathe']:7.0e}"
        line += "".join(f" {ms[p]:11.4f} {ms[p] / ms['lathe']:5.2f}x" if p in ms else " " * 19 for p in peers)
        print(line + f"  {row['kernels']}" + (f"  (ggml's error {errors['ggml']:.0e})" if "ggml" in errors else ""))
    for peer in peers:
        leads = [row["ms"][peer] / row["ms"]["lathe"] for row in rows if peer in row["ms"]]
        print(f"over {peer}: geometric mean {statistics.geometric_mean(leads):.2f}x, least {min(leads):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="*", help="as for `lathe bench`")
    parser.add_argument("--cases", type=Path, help="a file with one problem a line; # starts a comment")
    parser.add_argument("--lathe", default="build/release/bin/lathe", help="the command (default: %(default)s)")
    parser.add_argument("--ggml", help="bench/ops-ggml, from a build with -DLATHE_PEER_GGML=PREFIX")
    parser.add_argument("--openblas", action="store_true", help="also time NumPy's products")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--weights", default="f32", help="on a GPU, PyTorch runs wholly in half for any other type")
    parser.add_argument("--chain", action="store_true", help="as for `lathe bench`")
    parser.add_argument("--first", action="store_true", help="set Lathe's first call against the peers' warm ones")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each problem and contender")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--sort", action="store_true", help="put the smallest lead over PyTorch first")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_intermixed_args()
    if args.cases:
        args.problems += [word for line in args.cases.read_text().splitlines() for word in line.split("#")[0].split()]
    set_up_torch(args.threads)
    rows = measure(args)
    if args.sort:
        rows.sort(key=lambda row: row["ms"]["pytorch"] / row["ms"]["lathe"])
    if args.json:
        print(json.dumps(rows, indent=1))
    else:
        print_table(rows)


if __name__ == "__main__":
    main()
