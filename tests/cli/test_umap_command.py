"""`lathe umap`: its readers, writers and plot, and the quality of an embedding of real images."""

import gzip
import io
import json
import os
import pty
import resource
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

IMAGES = Path("/usr/share/datasets/fashion-mnist")
VALUES = np.random.default_rng(0).integers(-400, 400, (40, 3)) / 4
NAMES = [f"cell {i}" for i in range(len(VALUES))]
TYPES = ["ABC"[i % 3] for i in range(len(VALUES))]


def table(row, header=None, end="\n", mark="."):
    """Formats each row's name n, values a, b and c, type t and number i."""
    lines = [] if header is None else [header]
    for i, values in enumerate(VALUES):
        a, b, c = (str(value).replace(".", mark) for value in values)
        lines.append(row.format(n=NAMES[i], a=a, b=b, c=c, t=TYPES[i], i=i))
    return (end.join(lines) + end).encode()


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def npy_header(shape):
    text = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text


def neighbours(points):
    squares = (points**2).sum(1)
    return np.argsort(squares[:, None] + squares - 2 * points @ points.T, axis=1)[:, 1:]


class Umap(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_on(self, content, words="", output="out.npy", **options):
        (self.folder / "in").write_bytes(content)
        command = [os.environ["LATHE"], "umap", "in", "--output", output, "--epochs", "3", *words.split()]
        options.setdefault("stderr", subprocess.PIPE)
        return subprocess.run(command, cwd=self.folder, stdout=subprocess.PIPE, text=True, **options)

    def embed(self, content, words="", output="out.npy"):
        result = self.run_on(content, words, output)
        self.assertEqual(result.returncode, 0, result.stderr)
        return np.load(self.folder / output) if output.endswith("npy") else (self.folder / output).read_text()

    def assert_refused(self, content, message, words="", **options):
        with self.subTest(message):
            result = self.run_on(content, words, **options)
            self.assertIn(result.returncode, (1, 2))
            self.assertIn(message, result.stderr)
            self.assertEqual(result.stderr.count("lathe: "), 1)
            self.assertEqual(os.listdir(self.folder), ["in"])

    def test_tables_as_programs_save_them(self):
        expected = self.embed(npy(VALUES))
        plain = table("{a},{b},{c}")
        named = table("{n},{a},{b},{c},{t}", "cell,x,y,z,type")
        for name, content in {
            "plain": plain,
            "no last newline": plain[:-1],
            "gzip": gzip.compress(named),
            "write.csv": table('"{i}",{a},{b},{c}', '"","x","y","z"'),
            "write.csv2": table('"{n}";{a};{b};{c}', '"";"x";"y";"z"', mark=","),
            "write.table": table('"{i}" {a} {b} {c}', '"x" "y" "z"'),
            "pandas": table("{i},{a},{b},{c}", ",0,1,2"),
            "numbered samples": table("10{i},{a},{b},{c}", "Sample_ID,x,y,z"),
            "pandas without an index": table("{a},{b},{c}", "0,1,2"),
            "savetxt": table("{a}e+00 {b}e+00  {c}e+00", "# x y z"),
            "spreadsheet": b"\xef\xbb\xbfMy cells,,,\r\n,,,\r\n" + table("{n},{a},{b},{c}", "Cell,X,Y,Z", "\r\n"),
            "empty rows": table("{a}\t{b}\t{c}\t", end="\n\n"),
            "years": table("{n},{a},{b},{c}", "country,2019,2020,2021"),
            "wavelengths": table("{a},{b},{c}", "400.5,410.5,420.5"),
            "columns numbered from 1": table("{a},{b},{c},{t}", "1,2,3,class"),
            "write.csv after read.csv": table('"{i}",{i},{a},{b},{c}', '"","X","x","y","z"'),
            "an id after a name": table("{t},10{i},{a},{b},{c}", "type,id,x,y,z"),
            "other separators in names": table("gi|7{i}|x;3;y,{a},{b},{c}", "gene,x,y,z"),
            "semicolons and commas in names": table("1,2,3,4,5,x{i};{a};{b};{c}", "set;x;y;z", mark=","),
            "numbers in titles": b"Survey,2024,,\nRuns,40\n" + table("{n},{a},{b},{c}", "cell,x,y,z"),
            "means": named + ("Mean,{},{},{},\n".format(*VALUES.mean(0).round(2))).encode(),
            "totals": named + ("Total,{},{},{},\n".format(*VALUES.sum(0))).encode(),
        }.items():
            with self.subTest(name):
                np.testing.assert_array_equal(self.embed(content), expected)

    def test_what_is_left_out_is_told(self):
        for content, note in (
            (table("{n},{a},{b},{c}", "cell,x,y,z\nfirst,,,"), "left out 1 line of titles or units, up to line 2"),
            (table("{n},{a},{b},{c}", "A title\n\nand more\ncell,x,y,z"), "2 lines of titles or units, up to line 3"),
            (table("{a},{b},{c}", "1,2,3"), "line 1 are taken for a header"),
            (table("{n},{i},{a},{b}", "cell,No.,x,y"), "No. numbers the rows"),
            (table("t," * 500 + "{a},{b}"), "and 488 more"),
        ):
            self.assertIn(note, self.run_on(content).stderr)

    def test_numbers_that_only_look_like_titles_are_data(self):
        for content, size in ((b"1,2,3\n5,3,4\n7,7,1\n", [3, 3]), (table("{i},{a},{b}", "x,y,z"), [40, 3])):
            report = json.loads(self.run_on(content, "--json").stdout)
            self.assertEqual([report["rows"], report["columns"]], size)

    def test_columns_are_found_by_name_or_number(self):
        expected = self.embed(table("{n},{a},{b},{c},{t}", "cell,x,y,z,type"), "--labels type", "out.csv")
        self.assertEqual(expected.splitlines()[0], "cell,UMAP1,UMAP2,type")
        for content, words in (
            (table("{n},{t},{a},{b},{c}", "cell,type,x,y,z"), "--labels TYPE"),
            (table("{n},{a},{i},{b},{c},{t}", "cell,x,batch,y,z,type"), "--labels 6 --ignore batch"),
            (table("{n},{a},{b},{c},{t}", "cell,x,y,z,type\n,mg,mg,mg,"), "--labels type"),
            (table("{n}\t{a}\t{b}\t{c}\t{t}\t", "x\ty\tz\ttype\t"), "--labels type"),
        ):
            with self.subTest(content[:20]):
                self.assertEqual(self.embed(content, words, "out.csv").splitlines()[1:], expected.splitlines()[1:])

    def test_arrays_of_any_type_and_order(self):
        counts = np.abs(VALUES).round()
        expected = self.embed(table("{a},{b},{c}").replace(b"-", b""))
        np.testing.assert_array_equal(self.embed(npy(np.abs(VALUES).astype(">f2"), (2, 0))), expected)
        expected = self.embed(npy(counts))
        for kind in ("<f4", ">f8", "u1", "i1", ">i2", "<u4", "<i8"):
            for order in "CF":
                with self.subTest(kind + order):
                    np.testing.assert_array_equal(self.embed(npy(counts.astype(kind, order))), expected)
        np.testing.assert_array_equal(self.embed(npy(-counts.astype("i2"))), expected)

    def test_each_option_has_its_effect(self):
        content = npy(VALUES)
        expected = self.embed(content)
        np.testing.assert_array_equal(self.embed(content, "--threads 3"), expected)
        for words in ("--seed 1", "--neighbors 5", "--min-dist 0.5", "--spread 2", "--epochs 4", "--metric cosine"):
            self.assertFalse(np.array_equal(self.embed(content, words), expected), words)
        self.assertEqual(self.embed(content, "--components 5").shape, (40, 5))
        written = np.loadtxt(io.StringIO(self.embed(content, output="out.tsv")), np.float32, skiprows=1)
        np.testing.assert_array_equal(written, expected)

    def test_bad_input_is_named(self):
        named = table("{n},{a},{b},{c}", "cell,x,y,z")
        for content, message in (
            (b"", "no rows of numbers"),
            (b"# note\n" * 300 + named, "no rows of numbers near the start"),
            (named + b"last,1,NA,3\n", 'line 42 (row 41), column 3 (y): "NA" is a missing value'),
            (named + b"last,1,2,1e39\n", "too large"),
            (named + b"last,1,2\n", "line 42 (row 41) has 3 columns"),
            (named + b'last,1,"1,234",3\n', "one decimal mark"),
            (named + b'"last,1,2,3\n', "line 42 has a quote that is never closed"),
            (b",1.5,2\n" + table("{a},{b},{c}"), "line 1 (row 1), column 1"),
            (b"0,1,2\n5,3,4\n7,7,1\n", "give --header"),
            (b"1,2,3,4,5\n5,3,4,1,1\n7,7,1,9,9\n", "give --header"),
            (table("{n},{a},{b},{c}", "cell,x,y,z\nfirst,ND,ND,2"), 'line 2 (row 1), column 2 (x): "ND"'),
            (b"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 7\n", "Matrix Market"),
            (named.decode().encode("utf-16"), "not UTF-8"),
            (gzip.compress(named)[:-9], "cut short"),
            (gzip.compress(b"1,2\n" * 300000)[:-9], "cut short"),
            (npy(VALUES)[:-1], "cut short"),
            (npy(VALUES.astype(complex)), "type is '<c16'"),
            (npy(np.array([[1, 2], [np.nan, 3]], "f4")), "row 2, column 1"),
            (npy(np.array([[1, 2], [3, 1e300]])), "row 2, column 2"),
        ):
            self.assert_refused(content, message)
        self.assert_refused(named, 'no column "kind"', "--labels kind")
        self.assert_refused(named, "min_dist is 2", "--min-dist 2")

    def test_input_past_the_limits_is_refused(self):
        for content, message in (
            (npy_header((100000, 100000)), "over the limit"),
            (npy_header((2, 2**32, 2**32)), "over the limit"),
            (npy_header((1000000, 4000)), "cut short"),
            (gzip.compress(b"1," * 2100000, 1), "limit of 2000000 columns"),
            (gzip.compress(b'1,2\n3,"' + b"4\n" * 2000000, 1), "line 2 has a quote that is never closed"),
        ):
            self.assert_refused(content, message)

    def test_no_file_is_harmed_or_half_written(self):
        content = table("{a},{b},{c}")
        self.assert_refused(content, "must end in", output="out.xlsx")
        self.assert_refused(content, "cannot write nowhere/out.csv", output="nowhere/out.csv")
        (self.folder / "out.csv").write_text("earlier")
        full = self.run_on(
            content, output="out.csv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))
        )
        self.assertIn("cannot write out.csv", full.stderr)
        self.assertEqual((self.folder / "out.csv").read_text(), "earlier")
        self.assertEqual(sorted(os.listdir(self.folder)), ["in", "out.csv"])
        (self.folder / "link.csv").symlink_to("in")
        self.assertIn("would be overwritten", self.run_on(content, output="link.csv").stderr)

    def test_text_stays_text(self):
        content = table('"=1+{i}",{a},{b},{c},"{t}, ""x"""', "id,x,y,z,type")
        line = self.embed(content, "--labels type", "out.csv").splitlines()[1]
        self.assertTrue(line.startswith('"\'=1+0",') and line.endswith(',"A, ""x"""'), line)

    def test_plot_makes_room_for_its_legend(self):
        widths = []
        for label, words in (("{t}", ""), ("{t}", "--labels 4"), ("{n} ?", "--labels 4"), ("{a}", "--labels 4")):
            self.embed(table("{a},{b},{c}," + label).replace(b"?", b"\xff"), "--plot out.png " + words)
            image = (self.folder / "out.png").read_bytes()
            self.assertEqual(image[:4], b"\x89PNG")
            widths.append(struct.unpack(">I", image[16:20])[0])
        self.assertTrue(1200 == widths[0] < widths[1] < widths[2] and widths[3] > 1200, widths)

    def test_progress_shows_only_on_a_terminal(self):
        result = self.run_on(npy(VALUES), "--json")
        self.assertEqual((json.loads(result.stdout)["rows"], result.stderr), (40, ""))
        ours, theirs = pty.openpty()
        self.run_on(npy(VALUES), stderr=theirs)
        self.assertRegex(os.read(ours, 9999).decode(), r"neighbours +\[")
        os.close(ours)
        os.close(theirs)

    @unittest.skipUnless(IMAGES.exists(), "needs Debian's dataset-fashion-mnist")
    def test_quality_on_fashion_mnist(self):
        rows, k = 1500, 15
        with gzip.open(IMAGES / "t10k-images-idx3-ubyte.gz") as file:
            images = np.frombuffer(file.read(16 + rows * 784), np.uint8, offset=16).reshape(rows, 784)
        with gzip.open(IMAGES / "t10k-labels-idx1-ubyte.gz") as file:
            labels = np.frombuffer(file.read(), np.uint8, rows, 8)
        near = neighbours(self.embed(npy(images), "--epochs 200 --device CPU").astype(float))[:, :k]
        ranks = np.zeros((rows, rows), int)
        np.put_along_axis(ranks, neighbours(images.astype(float)), np.arange(1, rows), axis=1)
        penalty = np.maximum(np.take_along_axis(ranks, near, axis=1) - k, 0).sum()
        self.assertGreater(1 - 2 * penalty / (rows * k * (2 * rows - 3 * k - 1)), 0.965)
        self.assertGreater((labels[near] == labels[:, None]).mean(), 0.6)


if __name__ == "__main__":
    unittest.main()
