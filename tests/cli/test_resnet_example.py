"""The ResNet example on a small random network, against NumPy in double precision."""

import os
import struct
import subprocess
import tempfile
import unittest
import zlib
from pathlib import Path

import gguf
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

PROGRAM = Path(os.environ["LATHE_BUILD"], "examples", "resnet")
LABELS = [f"class {i}" for i in range(7)]


def windows(x, side, stride, outside):
    padded = np.pad(x, ((0, 0), (side // 2,) * 2, (side // 2,) * 2), constant_values=outside)
    return sliding_window_view(padded, (side, side), (1, 2))[:, ::stride, ::stride]


def random_weights():
    shapes = {"conv1": (4, 3, 7, 7), "fc": (len(LABELS), 16)}
    for stage in range(1, 5):
        before, after = max(4, 4 * stage - 4), 4 * stage
        shapes |= {f"layer{stage}.0.conv1": (after, before, 3, 3), f"layer{stage}.0.conv2": (after, after, 3, 3)}
        if stage > 1:
            shapes[f"layer{stage}.0.downsample.0"] = (after, before, 1, 1)
    random = np.random.default_rng(1)
    weights = {}
    for name, shape in shapes.items():
        weights[f"{name}.weight"] = random.normal(0, np.prod(shape[1:]) ** -0.5, shape).astype("f4")
        weights[f"{name}.bias"] = random.normal(0, 0.1, shape[0]).astype("f4")
    return weights


def logits(weights, x):
    def convolve(name, x, stride):
        kernel = weights[f"{name}.weight"]
        sums = np.tensordot(kernel, windows(x, kernel.shape[-1], stride, 0), ((1, 2, 3), (0, 3, 4)))
        return sums + weights[f"{name}.bias"][:, None, None]

    x = windows(convolve("conv1", x.astype("f8"), 2).clip(0), 3, 2, -np.inf).max((3, 4))
    for stage in range(1, 5):
        block = f"layer{stage}.0"
        y = convolve(f"{block}.conv2", convolve(f"{block}.conv1", x, min(stage, 2)).clip(0), 1)
        x = (y + (convolve(f"{block}.downsample.0", x, 2) if stage > 1 else x)).clip(0)
    return weights["fc.weight"] @ x.mean((1, 2)) + weights["fc.bias"]


def png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


@unittest.skipUnless(PROGRAM.exists(), "the example needs libpng and libjpeg")
class Example(unittest.TestCase):
    def test_classifies_a_picture(self):
        weights = random_weights()
        pixels = np.random.default_rng(2).integers(0, 256, (240, 320, 3), "u1")
        pixels[:, :, 0] = 200
        with tempfile.TemporaryDirectory() as folder:
            writer = gguf.GGUFWriter(Path(folder, "model"), "resnet")
            writer.add_array("resnet.labels", LABELS)
            for name, values in weights.items():
                writer.add_tensor(name, values)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
            writer.close()
            Path(folder, "photo").write_bytes(png(pixels))
            command = [PROGRAM, "--device", "CPU", "--save", "saved", "model", "photo"]
            printed = subprocess.check_output(command, cwd=folder, text=True)
            saved = {tensor.name: np.array(tensor.data) for tensor in gguf.GGUFReader(Path(folder, "saved")).tensors}

        np.testing.assert_allclose(saved["input"][0], (200 / 255 - 0.485) / 0.229, atol=1e-4)
        expected = logits(weights, saved["input"])
        np.testing.assert_allclose(saved["logits"], expected, atol=1e-5)
        self.assertEqual([line[8:] for line in printed.splitlines()], [LABELS[i] for i in np.argsort(-expected)[:5]])


if __name__ == "__main__":
    unittest.main()
