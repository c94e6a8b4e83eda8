"""What the benchmarks against Python's peers share."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def report(side: str, measure: str, number: float, unit: str) -> None:
    """Prints a line as cairn-bench does."""
    print(side, measure, f"{number:.0f}", unit, sep="\t", flush=True)


def time_command(side: str, measure: str, rows: int, command: Sequence[str | Path]) -> None:
    """Reports the rate and the peak memory of a whole process."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        raise SystemExit(f"{side} failed in {measure}")
    report(side, measure, rows / (time.perf_counter() - start), "ops/s")
    report(side, f"{measure}-memory", usage.ru_maxrss / 1024, "MiB")
