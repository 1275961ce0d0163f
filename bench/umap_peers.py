"""Times Lathe's UMAP beside umap-learn and uwot on Fashion-MNIST, and scores each embedding."""

import argparse
import gzip
import re
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

Matrix = NDArray[np.float32]
Labels = NDArray[np.uint8]
Result = tuple[float, Matrix]

NEIGHBORS = 15
EPOCHS = 200
SCORED_ROWS = 5000


def read_idx(folder: Path, kind: str, header_bytes: int) -> Labels:
    parts = [gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes()) for part in ("train", "t10k")]
    return np.concatenate([np.frombuffer(part, np.uint8, offset=header_bytes) for part in parts])


def load(folder: Path, cache: Path) -> tuple[Matrix, Labels]:
    """The first 50 principal components of all 70000 images, and their labels."""
    if not cache.exists():
        pixels = read_idx(folder, "images-idx3", 16).reshape(-1, 784).astype(np.float32) / 255
        np.save(cache, PCA(50, random_state=0).fit_transform(pixels).astype(np.float32))
    return np.load(cache), read_idx(folder, "labels-idx1", 8)


def run_lathe(data: Matrix, options: argparse.Namespace, scratch: Path) -> Result:
    np.save(scratch / "in.npy", data)
    command = [options.lathe, "umap", scratch / "in.npy", "--output", scratch / "out.npy", "--json"]
    command += ["--epochs", str(EPOCHS), "--threads", str(options.threads), "--device", options.device]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return float(re.findall(r'"seconds": *([0-9.e-]+)', report)[0]), np.load(scratch / "out.npy")


def run_umap_learn(data: Matrix, options: argparse.Namespace, _scratch: Path) -> Result:
    import umap

    model = umap.UMAP(n_neighbors=NEIGHBORS, n_epochs=EPOCHS, n_jobs=options.threads)
    model.fit(data[:5000])  # compiles its code
    start = time.perf_counter()
    embedding = model.fit_transform(data)
    return time.perf_counter() - start, embedding


def run_uwot(data: Matrix, options: argparse.Namespace, scratch: Path) -> Result:
    data.tofile(scratch / "in.f32")
    script = Path(__file__).with_name("umap_uwot.R")
    arguments = [scratch / "in.f32", scratch / "out.f32", len(data), NEIGHBORS, EPOCHS, options.threads]
    seconds = subprocess.run(["Rscript", script, *map(str, arguments)], check=True, capture_output=True, text=True)
    return float(seconds.stdout), np.fromfile(scratch / "out.f32", np.float32).reshape(-1, 2)


RUNNERS: dict[str, Callable[[Matrix, argparse.Namespace, Path], Result]] = {
    "lathe": run_lathe,
    "umap-learn": run_umap_learn,
    "uwot": run_uwot,
}


def score(data: Matrix, labels: Labels, embedding: Matrix) -> tuple[float, float]:
    """Trustworthiness on a sample, and the accuracy of a classifier on the last seventh of the rows."""
    sample = np.random.default_rng(0).permutation(len(data))[:SCORED_ROWS]
    split = len(data) * 6 // 7
    classifier = KNeighborsClassifier(NEIGHBORS).fit(embedding[:split], labels[:split])
    return (
        trustworthiness(data[sample], embedding[sample], n_neighbors=NEIGHBORS),
        classifier.score(embedding[split:], labels[split:]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lathe", type=Path, default=Path("lathe"), help="the lathe command")
    parser.add_argument("--images", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--cache", type=Path, default=Path("build/fashion-pca50.npy"))
    parser.add_argument("--rows", type=int, nargs="+", default=[4000, 70000])
    parser.add_argument("--programs", nargs="+", choices=RUNNERS, default=list(RUNNERS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--device", default="CPU")
    options = parser.parse_args()
    data, labels = load(options.images, options.cache)
    print(f"{'program':<12}{'rows':>7}{'seconds':>9}{'trustworthiness':>17}{'label accuracy':>16}")
    for rows in options.rows:
        for program in options.programs:
            with tempfile.TemporaryDirectory() as scratch:
                seconds, embedding = RUNNERS[program](data[:rows], options, Path(scratch))
            trust, accuracy = score(data[:rows], labels[:rows], embedding)
            print(f"{program:<12}{len(embedding):>7}{seconds:>9.3f}{trust:>17.4f}{accuracy:>16.4f}", flush=True)


if __name__ == "__main__":
    main()
