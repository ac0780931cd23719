"""Prints and draws a sweep's results."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

from .contenders import DOORS
from .trial import Result

SIZES = {"under 1,000": 1e3, "1,000 to 100,000": 1e5, "over 100,000": float("inf")}

_TITLES = {
    "text": "Program.run on NumPy arrays",
    "tensors": "Program.run on tensors",
    "C++": "Program::run in C++",
    "fuse": "NumPy under fuse",
    "reproducible": "PyTorch in reproducible",
}


def line(result: Result) -> str:
    return (
        f"{result.number:5} {result.ratio:6.2f} x {result.peer:7} {result.seconds * 1e6:10.1f} us  {result.door:12} "
        f"{result.threads} {result.output}  {result.operation}  {result.operands}"
    )


def size_of(result: Result) -> str:
    return next(name for name, bound in SIZES.items() if result.elements < bound)


def cell(results: Sequence[Result]) -> str:
    if not results:
        return ""
    ratios = [each.ratio for each in results]
    return f"{statistics.geometric_mean(ratios):.2f} ({sum(ratio > 2 for ratio in ratios)} of {len(ratios)})"


def print_summary(results: Sequence[Result]) -> None:
    print("\nOur time over the faster peer's, by geometric mean, and how many cases are over 2.\n")
    print(f"| Elements | {' | '.join(SIZES)} | all |\n{'|---' * (len(SIZES) + 2)}|")
    keys: list[Callable[[Result], str]] = [
        lambda each: each.door,
        lambda each: each.family,
        lambda each: f"{each.threads} thread{'s' * (each.threads > 1)}",
        lambda each: "all",
    ]
    for key in keys:
        for name in sorted({key(each) for each in results}):
            row = [each for each in results if key(each) == name]
            cells = [cell([each for each in row if size_of(each) == size]) for size in SIZES]
            print(f"| {name} | {' | '.join(cells)} | {cell(row)} |")


def print_growth(pairs: Sequence[tuple[Result, Result]]) -> None:
    """Each pair is a case, and the same with one length ten times as long."""
    factors = sorted(((large.seconds / small.seconds, small, large) for small, large in pairs), key=lambda row: row[0])
    print(
        f"\nTen times the size takes {statistics.median(row[0] for row in factors):.1f} times as long, at the median."
    )
    for factor, small, large in factors[-10:]:
        print(f"{factor:5.1f} times, where the peer takes {factor * small.ratio / large.ratio:5.1f}: {line(large)}")


def draw_chart(results: Sequence[Result], path: Path) -> None:
    from matplotlib import figure, rcParams  # Slow to import, and seldom wanted.

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart", "font.family": "sans-serif"})
    chart = figure.Figure(figsize=(9, 5.5), layout="constrained")
    panels = chart.subplots(2, 3, sharex=True, sharey=True).flatten()
    for axes, door in zip(panels, DOORS, strict=False):
        for family in sorted({each.family for each in results}):
            points = [each for each in results if (each.door, each.family) == (door, family)]
            axes.scatter([each.elements for each in points], [each.ratio for each in points], 9, label=family, lw=0)
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set(title=_TITLES[door], xscale="log", yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].axis("off")
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False, markerscale=2)
    chart.supxlabel("Elements of the largest array")
    chart.supylabel("Time relative to the faster of NumPy and PyTorch")
    chart.savefig(path, metadata={"Date": None, "Creator": None})
