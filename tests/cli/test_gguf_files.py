"""The GGUF reader and writer against PyPI's gguf."""

import json
import os
import resource
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gguf
import numpy as np

SANITIZED = "LATHE_TEST_QUICK" in os.environ
TENSORS = {
    "floats": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "halves": np.arange(5, dtype=np.float16),
    "integers": np.arange(6, dtype=np.int32).reshape(1, 3, 2),
}
REWRITE = """
import ctypes, resource, sys
class Params(ctypes.Structure):
    _fields_ = [("no_alloc", ctypes.c_bool), ("ctx", ctypes.c_void_p)]
library = ctypes.CDLL(sys.argv[1])
library.gguf_init_from_file.restype = ctypes.c_void_p
tensors = ctypes.c_void_p()
file = library.gguf_init_from_file(sys.argv[2].encode(), Params(False, ctypes.addressof(tensors)))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[4]),) * 2)
sys.exit(not library.gguf_write_to_file(ctypes.c_void_p(file), sys.argv[3].encode(), False) & 1)
"""


def lathe(*words, **options):
    return subprocess.run([os.environ["LATHE"], *words], capture_output=True, **options)


class Files(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name) / "model.gguf"

    def write(self, alignment=32, tensors=TENSORS, **options):
        writer = gguf.GGUFWriter(self.path, "test", **options)
        writer.add_custom_alignment(alignment)
        writer.add_uint64("big", 2**64 - 1)
        writer.add_float32("infinite", float("inf"))
        writer.add_bool("yes", True)
        writer.add_array("words", ['é"\\', "\x1b[2J", b"\xff\xc3".decode("latin-1")])
        writer.add_array("numbers", list(range(100)))
        for name, values in tensors.items():
            writer.add_tensor(name, values)
        if tensors:
            blocks = gguf.quantize(np.ones((2, 64), np.float32), gguf.GGMLQuantizationType.Q4_0)
            writer.add_tensor("blocks", blocks, raw_dtype=gguf.GGMLQuantizationType.Q4_0)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

    def rewrite(self, target, limit=1 << 20):
        library = next(Path(os.environ["LATHE_BUILD"], "src").glob("liblathe.[sd]*[ob]"))
        command = [sys.executable, "-B", "-c", REWRITE, library, self.path, target, str(limit)]
        return subprocess.run(command, capture_output=True)

    def test_reads_what_pypi_writes(self):
        for alignment in (8, 32, 4096):
            self.write(alignment)
            shown = json.loads(lathe("gguf", "--json", self.path, check=True).stdout)
            reader = gguf.GGUFReader(self.path)
            expected = {key: field.contents() for key, field in reader.fields.items() if not key.startswith("GGUF.")}
            self.assertEqual({key: x["value"] for key, x in shown["metadata"].items()}, expected | {"infinite": None})
            self.assertEqual(
                [(t["name"], t["type"], shown["data_offset"] + t["offset"], t["bytes"]) for t in shown["tensors"]],
                [(t.name, t.tensor_type.name.lower(), t.data_offset, t.n_bytes) for t in reader.tensors],
            )

    @unittest.skipIf(SANITIZED, "Python cannot load a library that has a sanitizer")
    def test_pypi_reads_what_it_writes(self):
        self.write(64)
        self.assertEqual(self.rewrite(self.path.with_name("copy")).returncode, 0)
        original, copy = gguf.GGUFReader(self.path), gguf.GGUFReader(self.path.with_name("copy"))
        self.assertEqual(*({key: field.contents() for key, field in r.fields.items()} for r in (original, copy)))
        self.assertEqual(*([(t.name, t.tensor_type, t.data.tobytes()) for t in r.tensors] for r in (original, copy)))

    @unittest.skipIf(SANITIZED, "Python cannot load a library that has a sanitizer")
    def test_a_full_disk_leaves_the_old_file(self):
        self.write()
        before = self.path.read_bytes()
        self.assertIn(b"File too large", self.rewrite(self.path, limit=100).stderr)
        self.assertEqual(self.path.read_bytes(), before)
        self.assertEqual(list(self.path.parent.iterdir()), [self.path])

    def test_text_cannot_steer_the_terminal(self):
        self.write(tensors={})
        self.path.write_bytes(self.path.read_bytes().replace("ÿÃ".encode(), b"\xff\xc3(\x9b"))
        shown = lathe("gguf", self.path, check=True).stdout.decode()
        self.assertIn(r'"\x1b[2J", "\xff\xc3(\x9b"', shown)
        self.assertIn("Tensors: 0", shown)
        words = json.loads(lathe("gguf", "--json", self.path).stdout)["metadata"]["words"]["value"]
        self.assertEqual(words[2], "\ufffd\ufffd(\ufffd")

    def test_bad_files_are_refused_with_the_reason(self):
        self.write(endianess=gguf.GGUFEndian.BIG)
        self.assertIn(b"big-endian", lathe("gguf", self.path).stderr)
        self.write()
        self.path.write_bytes(self.path.read_bytes()[:-40])
        refused = lathe("gguf", self.path)
        self.assertEqual((refused.returncode, refused.stdout), (1, b""))
        self.assertIn(b"tensor 'blocks': the file is truncated", refused.stderr)

    @unittest.skipIf(SANITIZED, "a sanitizer reserves terabytes")
    def test_the_limits_hold_under_a_cap_on_memory_and_time(self):
        def cap():
            resource.setrlimit(resource.RLIMIT_AS, (256 << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (10,) * 2)

        keys = b"".join(struct.pack("<Q8sIB", 8, b"%08d" % i, 0, 1) for i in range(300_000))
        self.path.write_bytes(struct.pack("<4sIQQ", b"GGUF", 3, 0, 300_000) + keys)
        self.assertIn(b"Metadata: 300000", lathe("gguf", self.path, preexec_fn=cap).stdout)
        for header in (struct.pack("<QQ", 2**22 + 1, 0), struct.pack("<QQQcIQ", 0, 1, 1, b"k", 8, 2**30)):
            self.path.write_bytes(b"GGUF\3\0\0\0" + header)
            os.truncate(self.path, 2**31)
            self.assertIn(b"over the limit", lathe("gguf", self.path, preexec_fn=cap).stderr)


if __name__ == "__main__":
    unittest.main()
