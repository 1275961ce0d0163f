"""Runs the example on a photo, and checks its logits against PyTorch's on the same input tensor."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import gguf
import timm
import torch

TOLERANCE = 1e-4


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built example")
    parser.add_argument("model", help="a file from convert.py")
    parser.add_argument("photo")
    parser.add_argument("--device", default="CPU")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "tensors.gguf"
        subprocess.run([args.program, "--device", args.device, "--save", saved, args.model, args.photo], check=True)
        tensors = {tensor.name: torch.tensor(tensor.data) for tensor in gguf.GGUFReader(saved).tensors}
    name = gguf.GGUFReader(args.model).fields["general.name"].contents()
    with torch.no_grad():
        expected = timm.create_model(name.removeprefix("timm/"), pretrained=True).eval()(tensors["input"][None])[0]
    difference = float((tensors["logits"] - expected).abs().max())
    print(f"The logits differ from PyTorch's by at most {difference:.1e} (allowed: {TOLERANCE:.0e}).")
    sys.exit(not difference < TOLERANCE)


if __name__ == "__main__":
    main()
