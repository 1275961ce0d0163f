"""Prints seeded random problems for `ops.py --cases`: shapes that nothing was tuned on."""

import argparse
import math
import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Problem:
    text: str
    products: int
    floats: int


def length(generator: random.Random, low: int, high: int) -> int:
    """Evenly spread in its logarithm. As in real models, most are 2 or 3 times a power of two."""
    value = round(math.exp(generator.uniform(math.log(low), math.log(high))))
    unit = 1 << max(1, value.bit_length() - 2)
    return round(value / unit) * unit if value >= 6 and generator.random() < 0.6 else value


def batch(generator: random.Random, most: int) -> int:
    return generator.choice([1, length(generator, 2, most)])


def product(generator: random.Random) -> Problem:
    m, n, k = (length(generator, 1, most) for most in (30000, 100000, 20000))
    items = batch(generator, 50000)
    return Problem(f"matmul {m}x{n}x{k} batch={items}", m * n * k * items, (m * n + m * k + n * k) * items)


def convolution(generator: random.Random) -> Problem:
    channels, filters, items = length(generator, 1, 2048), length(generator, 1, 2048), batch(generator, 256)
    kernel = generator.choice([1, 1, 2, 3, 3, 3, 3, 4, 5, 7, 9])
    stride = generator.choice([1, 1, 1, 1, 2, 2, kernel if kernel < 5 else 1])
    is_signal = generator.random() < 0.15
    width = length(generator, 50, 200000) if is_signal else length(generator, 4, 1024)
    height = 1 if is_signal else width if generator.random() < 0.7 else length(generator, 4, 1024)
    dilation = generator.choice([1] * 8 + [2, 4, 12]) if stride == 1 else 1
    dilation = dilation if dilation * (kernel // 2) < (width if is_signal else min(width, height)) else 1
    pair = "{0}x1" if is_signal else "{0}x{0}"
    window = f"kernel={pair.format(kernel)} stride={pair.format(stride)} dilation={pair.format(dilation)}"
    weights = channels * filters * kernel * (1 if is_signal else kernel)
    pixels = math.ceil(width / stride) * math.ceil(height / stride) * items
    text = f"conv in={channels} out={filters} size={width}x{height} {window} batch={items}"
    return Problem(text, pixels * weights, pixels * filters + width * height * items * channels + weights)


def draw(kind: Callable[[random.Random], Problem], generator: random.Random, megabytes: list[float]) -> str:
    """One whose work lies in that range, where ten multiplications count as much as moving a byte."""
    while True:
        problem = kind(generator)
        if megabytes[0] <= max(4 * problem.floats, problem.products / 10) / 1e6 <= megabytes[1]:
            return problem.text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=150, help="of products, and of convolutions (default: 150)")
    parser.add_argument("--megabytes", type=float, nargs=2, default=[1, 50], help="the least and the most work")
    args = parser.parse_args()
    generator = random.Random(args.seed)
    for kind in (product, convolution):
        print("\n".join(draw(kind, generator, args.megabytes) for _ in range(args.count)))


if __name__ == "__main__":
    main()
