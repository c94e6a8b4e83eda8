"""usage: group_by.py CAIRN DIRECTORY SHRINK

`cairn run` beside DuckDB on one thread. Each reads one Parquet file, and writes the count and the
sum of every key to another.
"""

import shutil
import subprocess
import sys
from pathlib import Path

from measure import time_command


def duckdb(sql: str) -> list[str]:
    """Always in a process of its own, since a child's peak memory starts at its parent's."""
    script = "import sys, duckdb; r = duckdb.execute(sys.argv[1]).fetchone(); print(r[0])"
    return [sys.executable, "-c", script, f"SET enable_progress_bar = false; {sql}"]


def compare(cairn: str, work: Path, name: str, groups: int, rows: int, flags: list[str]) -> None:
    work.mkdir()
    source, own, peer = (work / f"{each}.parquet" for each in ("in", "cairn", "duckdb"))
    subprocess.check_output(
        duckdb(f"""COPY (SELECT (hash(i) % {groups})::BIGINT AS key, (hash(i, 1) % 1000)::BIGINT
                   AS amount FROM range({rows}) rows(i)) TO '{source}'""")
    )
    query = ["--key", "key", "--count", "--sum", "amount", "--output", str(own), *flags]
    time_command("cairn", name, rows, [cairn, "run", source, "--state", work / "state", *query])
    totals = f"SELECT key, count(*) AS count, sum(amount)::BIGINT AS sum_amount FROM '{source}'"
    time_command(
        "duckdb", name, rows, duckdb(f"SET threads = 1; COPY ({totals} GROUP BY key) TO '{peer}'")
    )
    for side, totals_file in (("cairn", own), ("duckdb", peer)):
        sql = f"SELECT 'x' || bit_xor(hash(key, count, sum_amount)) FROM '{totals_file}'"
        checksum = subprocess.check_output(duckdb(sql), text=True).strip()
        print(side, f"{name}-totals", checksum, "checksum", sep="\t")
    shutil.rmtree(work)


def main() -> None:
    cairn, work, shrink = sys.argv[1], Path(sys.argv[2]) / "group-by", int(sys.argv[3])
    many, rows = 10_000_000 // shrink, 30_000_000 // shrink
    compare(cairn, work, "group-by-1k", 1000, 100_000_000 // shrink, [])
    compare(cairn, work, "group-by-10m", many, rows, ["--memory", "2GB"])
    compare(cairn, work, "group-by-10m-spilled", many, rows, [])


if __name__ == "__main__":
    main()
