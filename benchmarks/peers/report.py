"""Prints results as Markdown tables."""

from collections.abc import Iterable, Sequence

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
