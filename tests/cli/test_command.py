"""`lathe devices`, `lathe bench`, the options that all commands share, and the product example."""

import json
import os
import subprocess
import unittest
from pathlib import Path


def lathe(words, **variables):
    return subprocess.run(
        [os.environ["LATHE"], *words.split()], capture_output=True, text=True, env=os.environ | variables
    )


class Command(unittest.TestCase):
    def test_devices_ends_with_the_cpu(self):
        cpu = json.loads(lathe("devices --json").stdout)[-1]
        self.assertEqual((cpu["name"], cpu["type"]), ("CPU", "cpu"))
        self.assertIn(cpu["isa"], lathe("devices --device cpu").stdout)

    def test_bench_measures_shapes_of_the_users_own(self):
        problems = ["matmul 37x19x64 batch=2", "conv in=3 out=5 size=17x9 kernel=5x1 stride=2 dilation=2 pad=1 batch=2"]
        for weights in ("f32", "F16"):
            printed = lathe(f"bench {' '.join(problems)} --device CPU --json --seconds 0 --weights {weights}").stdout
            rows = json.loads(printed)
            self.assertEqual([row["problem"] for row in rows], problems)
            for row, flops in zip(rows, (2 * 37 * 19 * 64 * 2, 2 * 6 * 6 * 5 * 2 * 15), strict=True):
                self.assertTrue(0 < row["error"] < 1e-5, row)
                self.assertAlmostEqual(row["gflops"] * row["ms"] * 1e6 / flops, 1, places=3)
                self.assertIn("cpu." + row["problem"].split()[0], row["kernels"])

    def test_devices_says_why_vulkan_is_absent(self):
        self.assertRegex(lathe("devices", LATHE_VK_LOADER="absent").stdout, "No Vulkan device: .*(loader|this build)")

    @unittest.skipUnless("VK_DRIVER_FILES" in os.environ, "needs lavapipe")
    @unittest.skipIf("LATHE_TEST_OLD_LAVAPIPE" in os.environ, "needs cooperative matrices")
    def test_kernels_are_compared(self):
        device = json.loads(lathe("devices --json", GGML_VK_VISIBLE_DEVICES="0").stdout)[0]
        self.assertTrue(device["cooperative_matrix"] and device["matrix_shapes"], device)
        words = "bench --compare conv in=32 out=32 size=8 --seconds 0"
        rows = json.loads(lathe(words + " --json", GGML_VK_VISIBLE_DEVICES="0").stdout)
        columns = [(kernels, weights) for kernels in ("plain", "coopmat") for weights in ("f32", "f16")]
        self.assertEqual([(row["kernels"], row["weights"]) for row in rows], columns)
        self.assertEqual([row["ms"] for row in rows if row["fastest"]], [min(row["ms"] for row in rows)])
        self.assertTrue(rows[1]["error"] < 1e-5 < rows[3]["error"], "only matrix units round the activations")
        plain = lathe(words, GGML_VK_VISIBLE_DEVICES="0", GGML_VK_DISABLE_COOPMAT="1").stdout
        self.assertIn("No cooperative-matrix kernels to compare", plain)

    def test_a_shape_after_conv_is_measured(self):
        self.assertIn("conv in=2 out=2 size=4 ", lathe("bench conv in=2 out=2 size=4 --seconds=0").stdout)

    def test_mistakes_are_named(self):
        for words, status, message in (
            ("", 2, "Usage"),
            ("train", 2, "no command 'train'"),
            ("devices --colour", 2, "--colour"),
            ("devices --device TPU", 1, "the devices are:"),
            ("gguf", 2, "one file"),
            ("bench --threads", 2, "needs a value"),
            ("bench --threads 1.5", 2, "whole number from 1"),
            ("bench --weights f8", 2, "not 'f8'"),
            ("bench matmul 3x4", 2, "'3x4'"),
            ("bench matmul 999999x999999x9", 2, "over the limit"),
            ("bench conv in=1 out=1", 2, "size="),
            ("bench conv in=1 out=1 size=2 pad=0", 2, "larger than the padded image"),
        ):
            with self.subTest(words):
                result = lathe(words)
                self.assertEqual(result.returncode, status)
                self.assertIn(message, result.stderr)

    def test_every_command_has_help(self):
        listed = [line[:16].strip() for line in lathe("--help").stdout.splitlines() if line.startswith("  ")]
        self.assertIn("gguf", listed)
        for command in listed:
            self.assertIn(f"Usage: lathe {command}", lathe(f"{command} --help").stdout)

    def test_the_product_example(self):
        printed = subprocess.check_output([Path(os.environ["LATHE_BUILD"], "examples", "product")])
        self.assertEqual([float(x) for x in printed.split()], [60, 90, 42, 55, 54, 29, 50, 54, 28, 110, 126, 64])


if __name__ == "__main__":
    unittest.main()
