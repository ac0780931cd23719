"""Charts whose SVG is the same for the same figures. Matplotlib is slow to import, so import this only to draw."""

from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure


def new_chart(width: float, height: float) -> Figure:
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "chart", "font.family": "sans-serif"})
    return Figure(figsize=(width, height), layout="constrained")


def save_chart(chart: Figure, path: Path) -> None:
    chart.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
