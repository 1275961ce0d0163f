"""Times ResNet-18 in Lathe and in PyTorch, each in both layouts, and PyTorch also with its normalisations folded."""

import argparse
import json
import os
import subprocess
from functools import partial

import torch
import torchvision
from timing import set_up_torch, torch_ms
from torch.fx.experimental.optimization import fuse


def time_program(program: str, extra: list[str], args: argparse.Namespace) -> float:
    options = ["--device", args.device, "--threads", str(args.threads), "--batch", str(args.batch)]
    command = [program, *options, "--seconds", str(args.seconds), *extra]
    return float(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lathe", default="build/release/bench/bench-resnet", help="default: %(default)s")
    parser.add_argument("--ggml", help="bench/bench-resnet-ggml, from a build with -DLATHE_PEER_GGML=PREFIX")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each contender")
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    set_up_torch(args.threads)

    device = "cpu" if args.device.upper() == "CPU" else "cuda"
    contenders = {"lathe, planar": partial(time_program, args.lathe, [], args)}
    contenders["lathe, channels-last"] = partial(time_program, args.lathe, ["--channels-last"], args)
    if args.ggml:
        contenders["ggml"] = partial(time_program, args.ggml, [], args)
    for name, layout in (("planar", torch.contiguous_format), ("channels-last", torch.channels_last)):
        for folded in (False, True):
            model = torchvision.models.resnet18().eval()
            model = (fuse(model) if folded else model).to(device, memory_format=layout)
            images = torch.rand(args.batch, 3, 224, 224, device=device).contiguous(memory_format=layout)
            run = partial(torch_ms, partial(model, images), device, args.seconds)
            contenders[f"pytorch, {name}{', folded' * folded}"] = run

    rounds = [{name: run() for name, run in contenders.items()} for _ in range(args.rounds)]
    times = {name: min(one[name] for one in rounds) for name in contenders}
    best = min(ms for name, ms in times.items() if name.startswith("lathe"))
    for name, ms in times.items():
        print(f"{name:32} {ms:9.3f} ms {ms / best:6.2f}x")


if __name__ == "__main__":
    main()
