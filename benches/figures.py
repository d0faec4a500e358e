"""Measuring in turns, and printing what was measured."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


@dataclass
class Figure:
    """One measurement of toolward, beside a baseline from the same run."""

    what: str
    unit: str
    ours: float
    baseline: float
    against: str

    def row(self) -> str:
        ours, baseline = (f"{rounded(value)} {self.unit}" for value in (self.ours, self.baseline))
        return f"| {self.what} | {ours} | {baseline} | {self.against} | {self.ours / self.baseline:.3g} |"


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def compare(
    what: str, ours: Callable[[], float], against: str, baseline: Callable[[], float], rounds: int = 15
) -> Figure:
    """Each function returns seconds. They take turns, after one warm-up each, and the medians are kept."""
    pairs = [(ours(), baseline()) for _ in range(rounds + 1)][1:]
    first, second = (median(side) for side in zip(*pairs, strict=True))
    unit, scale = ("µs", 1e6) if max(first, second) < 1e-3 else ("ms", 1e3)
    return Figure(what, unit, first * scale, second * scale, against)
