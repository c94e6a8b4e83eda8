"""Runs statements in DuckDB, and prints each row of the last with commas between its values."""

import sys

import duckdb

connection = duckdb.connect(config={"autoinstall_known_extensions": False})
connection.execute("SET TimeZone = 'UTC'")
for row in connection.execute(sys.argv[1]).fetchall():
    print(*row, sep=",")
