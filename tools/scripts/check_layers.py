"""Checks that includes point one way, as docs/architecture.md describes.

usage: check_layers.py FILE...
The files are C++ sources, with paths from the root of the repository.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself and the folders before it.
LAYERS = [
    "proto/",
    "formats/include/",
    "formats/base/",
    "formats/json/",
    "formats/avro/",
    "formats/binary_row/",
    "formats/sst/",
    "formats/types/",
    "formats/cairn/",
    "formats/flink/",
    "formats/paimon/",
    "engine/include/",
    "engine/support/",
    "engine/storage/",
    "engine/rocksdb/",
    "engine/snapshot/",
    "engine/table/",
    "engine/store/",
    "engine/state/",
    "engine/checkpoint/",
    "engine/savepoint/",
    "engine/sink/",
    "engine/offline/",
    "engine/arrow/",
    "tools/",
    "tests/",
]

# The one header through which the parts that need Arrow use the internals of the core.
ARROW_INTERNALS = "engine/arrow/core_internals.h"

# The benchmark calls RocksDB itself, as a peer of Cairn.
ALLOWED = {("tools/bench/direct_rocksdb.cc", "engine/rocksdb/compat.h")}

INCLUDE = re.compile(r'#include "([^"]+)"')
RECORD_TYPE = re.compile(r"\b(Record(Index|Table|Memory|Snapshot)?|Cell|Shape|PagedMap)\b")


def layer_of(path: str) -> int | None:
    return next((number for number, folder in enumerate(LAYERS) if path.startswith(folder)), None)


def resolve(included: str) -> str:
    """Gives the path of a public header from the root, and leaves any other path as it is."""
    if not included.startswith("cairn/"):
        return included
    in_formats = f"formats/include/{included}"
    return in_formats if Path(in_formats).exists() else f"engine/include/{included}"


def objection(source: str, header: str) -> str | None:
    """Says why `source` must not include `header`, or gives None if it may."""
    source_layer, header_layer = layer_of(source), layer_of(header)
    if source_layer is None or header_layer is None or (source, header) in ALLOWED:
        return None
    if header_layer > source_layer:
        return f"{LAYERS[header_layer]} comes after {LAYERS[source_layer]}"
    if "/include/" in header or header_layer == source_layer or source.startswith("tests/"):
        return None
    if "/include/" in source:
        return "a public header includes only public headers"
    if source.startswith("tools/"):
        return "the programs use only the public API"
    if header.startswith("engine/table/records/"):
        return "records are private to engine/table/"
    in_arrow = source.startswith("engine/arrow/") and source != ARROW_INTERNALS
    if in_arrow and header.startswith("engine/"):
        return f"engine/arrow/ reaches the core's internals only through {ARROW_INTERNALS}"
    return None


def findings(source: str) -> Iterator[str]:
    if layer_of(source) is None:
        yield f"{source}: its folder is not among the layers in {sys.argv[0]}"
    uses_table = source.startswith(("engine/store/", "engine/state/"))
    for number, line in enumerate(Path(source).read_text(encoding="utf-8").splitlines(), start=1):
        include = INCLUDE.match(line)
        if include and (reason := objection(source, resolve(include[1]))):
            yield f"{source}:{number}: cannot include {include[1]}: {reason}"
        # The table's own headers bring the record types along, so includes alone do not show this.
        if uses_table and (name := RECORD_TYPE.search(line.partition("//")[0])):
            yield f"{source}:{number}: {name[1]} is private to engine/table/"


def main() -> int:
    found = [finding for source in sys.argv[1:] for finding in findings(source)]
    for finding in found:
        print(finding, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
