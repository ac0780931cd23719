"""Prints results as Markdown tables, and draws them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from .workload import OURS, Goal, Setting, Timing, Workload

RATIO_COLUMNS = ["Work", "Size", OURS, "Times as fast as", "Goal"]
GROWTH_COLUMNS = ["Work", "A tenth of the size", "Ten times the size", "One thread"]


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(columns: Sequence[str]) -> None:
    print()
    print_row(columns)
    print("|" + "---|" * len(columns))


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def duration(seconds: float) -> str:
    return f"{figure(seconds * 1e6)} µs" if seconds < 1e-3 else f"{figure(seconds * 1e3)} ms"


def verdict(goal: Goal, ratio: float) -> str:
    return "" if goal.ratio is None else f"{goal.ratio:g}" + (", **missed**" if ratio < goal.ratio else "")


def print_ratios(workload: Workload, timing: Timing) -> None:
    ours = duration(timing.seconds[OURS]) + (f"; {timing.remark}" if timing.remark else "")
    lead = [workload.name, timing.size, ours]
    for goal in workload.goals:
        peer, ratio = goal.reached(timing)
        print_row([*lead, f"{figure(ratio)} x {peer}", verdict(goal, ratio)])
        lead = [""] * len(lead)


def growth_settings(workload: Workload, base: Setting) -> list[Setting | None]:
    sizes = [Setting(base.threads, base.scale * factor) if workload.scales else None for factor in (0.1, 10)]
    return [*sizes, Setting(1, base.scale) if workload.threaded and base.threads > 1 else None]


def print_growth(workload: Workload, base: Timing, others: Iterable[Timing | None]) -> None:
    """Our time as a multiple of that at the usual size, and in brackets the ratio to the first peer."""

    def cell(timing: Timing) -> str:
        return f"{figure(timing.seconds[OURS] / base.seconds[OURS])} ({figure(workload.goals[0].reached(timing)[1])})"

    print_row([workload.name, *(cell(timing) if timing else "" for timing in others)])


def draw_chart(results: Sequence[tuple[Workload, Timing]], path: Path) -> None:
    from .chart import new_chart, save_chart

    peers, ratios = zip(*(workload.goals[0].reached(timing) for workload, timing in results), strict=True)
    labels = [f"{workload.name}, beside {peer}" for (workload, _), peer in zip(results, peers, strict=True)]
    goals = [workload.goals[0].ratio for workload, _ in results]

    chart = new_chart(9, 1 + 0.28 * len(results))
    axes = chart.subplots()
    axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, height=0.6, color="#4c78a8")
    axes.scatter(goals, labels, marker="|", s=160, color="#d1495b", label="goal", zorder=3)
    for label, ratio, goal in zip(labels, ratios, goals, strict=True):
        axes.text(1.06 * max(ratio, goal or 1, 1), label, figure(ratio), va="center")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(0.4, 2.5 * max(ratios)), ylim=(len(labels) - 0.4, -0.6))
    axes.set_xlabel("Times as fast as the peer")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    save_chart(chart, path)
