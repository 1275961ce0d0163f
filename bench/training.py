"""Times an epoch of the small CNN and of an MLP in Lathe and in PyTorch, or compares their first losses."""

import argparse
import gzip
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from timing import set_up_torch
from torch import nn

BATCH = 128
N_LOSSES = 20


def network(name: str) -> nn.Sequential:
    if name == "mlp":
        return nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(7 * 7 * 64, 10))


def read_idx(path: Path, header: int) -> torch.Tensor:
    return torch.frombuffer(bytearray(gzip.decompress(path.read_bytes())), dtype=torch.uint8, offset=header)


def read_data(folder: Path | None) -> tuple[torch.Tensor, torch.Tensor]:
    if folder is None:
        return torch.rand(60000, 1, 28, 28) * 2 - 1, torch.arange(60000) % 10
    images = read_idx(folder / "train-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / 255
    return images, read_idx(folder / "train-labels-idx1-ubyte.gz", 8).long()


def train(model: nn.Module, images: torch.Tensor, labels: torch.Tensor, order: torch.Tensor) -> list[float]:
    """Gives the loss of each batch, and waits for the device only at the end."""
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, fused=True)
    losses = []
    for batch in order.split(BATCH):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
        torch.autograd.backward(loss)
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses).tolist()


def run_lathe(name: str, extra: list[str], args: argparse.Namespace) -> Any:
    command = [args.lathe, "--device", args.device, "--threads", str(args.threads), *extra]
    command += ["--mlp"] * (name == "mlp") + ["--data", str(args.data)] * (args.data is not None)
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def write_weights(model: nn.Sequential, path: str) -> None:
    import gguf  # only this comparison needs it

    writer = gguf.GGUFWriter(path, "classifier")
    layers = [layer for layer in model if isinstance(layer, nn.Conv2d | nn.Linear)]
    for number, layer in enumerate(layers, 1):
        for kind, value in layer.state_dict().items():
            per_channel = kind == "bias" and isinstance(layer, nn.Conv2d)
            writer.add_tensor(f"layer{number}.{kind}", (value.reshape(-1, 1, 1) if per_channel else value).numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def compare_losses(name: str, args: argparse.Namespace) -> None:
    model = network(name)
    with tempfile.TemporaryDirectory() as folder:
        write_weights(model, f"{folder}/start.gguf")
        ours = run_lathe(name, ["--weights", f"{folder}/start.gguf", "--losses", str(N_LOSSES)], args)
    theirs = train(model, *read_data(args.data), torch.arange(N_LOSSES * BATCH))
    worst = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    print(f"{name}: {N_LOSSES} losses from {ours[0]:.5f} to {ours[-1]:.5f}, within {worst:.1e} of PyTorch's")


def compare_times(name: str, args: argparse.Namespace) -> None:
    device = "cpu" if args.device.upper() == "CPU" else "cuda"
    images, labels = (tensor.to(device) for tensor in read_data(args.data))
    ours = run_lathe(name, ["--epochs", str(args.epochs)], args)["seconds"]
    print(f"{name}, {'lathe':24} {ours:8.3f} s")
    layouts = {"planar": torch.contiguous_format, "channels-last": torch.channels_last}
    for layout in args.layouts if name == "cnn" else ["planar"]:
        model = network(name).to(device, memory_format=layouts[layout])  # type: ignore[call-overload]
        train(model, images, labels, torch.arange(10 * BATCH, device=device))
        times = []
        for _ in range(args.epochs):
            start = time.perf_counter()
            train(model, images, labels, torch.randperm(len(images), device=device)[: len(images) // BATCH * BATCH])
            times.append(time.perf_counter() - start)
        print(f"{name}, {'pytorch, ' + layout:24} {min(times):8.3f} s {min(times) / ours:6.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lathe", default="build/release/bench/bench-training", help="default: %(default)s")
    parser.add_argument("--device", default="CPU")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--data", type=Path, help="Fashion-MNIST's gzipped IDX files (default: random images)")
    parser.add_argument("--networks", nargs="+", choices=["cnn", "mlp"], default=["cnn", "mlp"])
    parser.add_argument(
        "--layouts", nargs="+", choices=["planar", "channels-last"], default=["planar", "channels-last"]
    )
    parser.add_argument("--epochs", type=int, default=2, help="report the fastest of these")
    parser.add_argument("--losses", action="store_true", help="compare losses from the same weights; needs --data")
    args = parser.parse_args()
    if args.losses and not args.data:
        parser.error("--losses needs --data")
    set_up_torch(args.threads)
    torch.set_grad_enabled(True)
    torch.manual_seed(1)
    for name in args.networks:
        (compare_losses if args.losses else compare_times)(name, args)


if __name__ == "__main__":
    main()
