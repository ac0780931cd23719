"""The time from text to cubin, as a program gets ten times longer."""

import time
import timeit

import warpsmith


def best_seconds(lines: int) -> float:
    steps = "".join(f"let h = h * x + {line + 0.5}\n" for line in range(lines))
    text = f"let h = x\n{steps}y = h"
    timer = timeit.Timer(lambda: warpsmith.Program(text).compile({"x": "f32[4096]"}), timer=time.process_time)
    return min(timer.repeat(repeat=max(5, 2000 // lines), number=1))


def main() -> None:
    previous = None
    for lines in [10, 100, 1000, 10_000]:
        seconds = best_seconds(lines)
        print(f"{lines:6} lines {seconds * 1e3:9.3f} ms" + (f" {seconds / previous:5.1f}x" if previous else ""))
        previous = seconds


if __name__ == "__main__":
    main()
