"""Timing for the peers that run in Python, in the manner of `lathe bench`."""

import statistics
import time
from collections.abc import Callable

import torch


def median_ms(run: Callable[[], object], seconds: float) -> float:
    """Warms up, then gives the median of the runs that fit in about that long."""
    times: list[float] = []
    for duration, fewest in ((seconds / 4, 2), (seconds, 3)):
        times = []
        end = time.perf_counter() + duration
        while len(times) < fewest or time.perf_counter() < end:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def torch_ms(run: Callable[[], object], device: str, seconds: float) -> float:
    """The same for PyTorch calls, which a GPU replays from a CUDA graph."""
    if device == "cpu":
        return median_ms(run, seconds)
    for _ in range(3):
        run()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()

    def replay() -> None:
        graph.replay()
        torch.cuda.synchronize()

    return median_ms(replay, seconds)


def set_up_torch(threads: int) -> None:
    """Inference at full f32 accuracy, with cuDNN free to pick its fastest method."""
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
