"""What the benchmarks against Python's peers share."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path


def report(side: str, measure: str, number: float, unit: str) -> None:
    """Prints a line as cairn-bench does."""
    print(side, measure, f"{number:.0f}", unit, sep="\t", flush=True)


def output_and_memory(command: Sequence[str | Path]) -> tuple[str, float]:
    """What a process prints, and its peak memory in MiB."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return output, usage.ru_maxrss / 1024


def time_command(side: str, measure: str, rows: int, command: Sequence[str | Path]) -> None:
    """Reports the rate and the peak memory of a whole process."""
    start = time.perf_counter()
    _, memory = output_and_memory(command)
    report(side, measure, rows / (time.perf_counter() - start), "ops/s")
    report(side, f"{measure}-memory", memory, "MiB")
