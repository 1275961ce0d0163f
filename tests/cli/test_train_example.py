"""The training example, on a small data set of stripes in Fashion-MNIST's format."""

import gzip
import os
import random
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(os.environ["LATHE_BUILD"]) / "examples" / "train"


def write_part(folder, part, count):
    """Class k has a bright row at 2k + 4, over noise."""
    noise = random.Random(count)
    labels = bytes(i % 10 for i in range(count))
    pixels = bytes(255 if i // 28 == 2 * k + 4 else noise.randrange(32) for k in labels for i in range(28 * 28))
    images = gzip.compress(struct.pack(">4i", 0x803, count, 28, 28) + pixels)
    (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(images)
    (folder / f"{part}-labels-idx1-ubyte").write_bytes(struct.pack(">2i", 0x801, count) + labels)


@unittest.skipUnless(PROGRAM.exists(), "the example needs zlib")
class TrainExample(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        write_part(self.folder, "train", 130)
        write_part(self.folder, "t10k", 10)

    def train(self, words):
        command = [PROGRAM, "--device", "CPU", "--data", ".", *words.split()]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True)

    def test_resuming_gives_the_file_of_an_unbroken_run(self):
        unbroken = self.train("--epochs 3 start unbroken.gguf").stdout.splitlines()
        self.train("--epochs 2 start resumed.gguf")
        self.assertEqual(self.train("--epochs 1 resume resumed.gguf").stdout.splitlines(), unbroken[2:])
        self.assertEqual((self.folder / "resumed.gguf").read_bytes(), (self.folder / "unbroken.gguf").read_bytes())
        losses = [float(line.split("test loss ")[1].split(",")[0]) for line in unbroken]
        self.assertTrue(losses[0] > losses[1] > losses[2], losses)

        predicted = self.train("predict resumed.gguf").stdout.splitlines()
        self.assertEqual(f"after 3 updates: {predicted[0]}", unbroken[2])
        right = sum("(wrong)" not in line for line in predicted[1:])
        self.assertIn(f"accuracy {10 * right}.00%", predicted[0])

    def test_bad_files_are_named(self):
        missing = self.train("predict absent.gguf")
        self.assertEqual(missing.returncode, 1)
        self.assertIn("absent.gguf", missing.stderr)
        labels = self.folder / "t10k-labels-idx1-ubyte"
        labels.write_bytes(labels.read_bytes()[:-1])
        self.assertIn("item 10 is missing", self.train("start new.gguf").stderr)


if __name__ == "__main__":
    unittest.main()
