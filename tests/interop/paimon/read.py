"""Prints each table that pypaimon reads as a line of JSON: read.py read WAREHOUSE/DB.db/TABLE..."""

import json
import sys
from pathlib import Path

import pyarrow as pa
from pypaimon import CatalogFactory


def plain_values(column):
    """Times as numbers, since Python's own types would lose nanoseconds."""
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.int64() if column.type.bit_width == 64 else pa.int32())
    return column.to_pylist()


def as_text(value):
    return value.decode() if isinstance(value, bytes) else format(value, "f")


def read(directory):
    catalog = CatalogFactory.create({"warehouse": str(directory.parent.parent)})
    builder = catalog.get_table(f"{directory.parent.stem}.{directory.name}").new_read_builder()
    table = builder.new_read().to_arrow(builder.new_scan().plan().splits())
    return list(zip(*map(plain_values, table.columns), strict=True))


for argument in sys.argv[2:]:
    print(json.dumps(read(Path(argument)), default=as_text))
