"""usage: isolate_symbols.py LIBRARY...

Makes the GNU-unique symbols of 64-bit ELF libraries weak, in place. The loader shares a unique
symbol across the whole process, so Flink's RocksDB and Cairn's, which differ in version, would
share static objects. objcopy cannot change dynamic symbols.
"""

import struct
import sys
from pathlib import Path

SECTION_OF_DYNAMIC_SYMBOLS = 11
BINDING_WEAK = 2
BINDING_UNIQUE = 10


def isolate(library: Path) -> None:
    image = bytearray(library.read_bytes())
    if not image.startswith(b"\x7fELF\x02\x01"):
        raise SystemExit(f"{library} is no 64-bit little-endian ELF file")
    table, entry_size, count = struct.unpack_from("<Q10xHH", image, 0x28)
    for header in range(table, table + entry_size * count, entry_size):
        kind, start, size, symbol_size = struct.unpack_from("<4xI16xQQ16xQ", image, header)
        if kind == SECTION_OF_DYNAMIC_SYMBOLS:
            for info in range(start + 4, start + size, symbol_size):
                if image[info] >> 4 == BINDING_UNIQUE:
                    image[info] = BINDING_WEAK << 4 | image[info] & 0xF
    library.write_bytes(image)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        isolate(Path(argument))
