#pragma once

#include <optional>
#include <string_view>

#include "engine/table/records/cell.h"

// Reads and writes of values. A list is a value too, and lists.h has what only lists need.

namespace cairn::detail {

/// The result is valid until the table next changes.
std::optional<std::string_view> get_value(Cell& cell);

/// The value must not point into the table.
void put_value(Cell& cell, std::string_view value);

/// The fast path of a put, which overwrites a dirty value of the same size in place. Returns false,
/// and changes nothing, in any other case.
[[gnu::always_inline]] inline bool overwrite_value(Cell& cell, std::string_view value) {
  const IndexSlot slot = cell.place.slot;
  if (!slot || !cell.is_dirty()) {
    return false;
  }
  if (slot.is_inline()) {
    if (!slot.has_value_of_size(value.size())) {
      return false;
    }
    copy_bytes(value, slot.value_data());
    return true;
  }
  Record* const record = slot.record();
  if (record->shape() != Shape::value || record->size != value.size()) {
    return false;
  }
  copy_bytes(value, record->data());
  return true;
}

void erase_value(Cell& cell);

/// Remembers what the backing has for a cell without an entry.
void cache_value(Cell& cell, std::optional<std::string_view> value);

/// Whether the table can tell, without the backing, that the cell has no value.
inline bool is_known_absent(const Cell& cell) {
  return cell.exists() ? cell.is_absent() : cell.subtable.resident;
}

/// Makes the cell's entry a record of the current generation, with this shape and with room for
/// `size` bytes. The payload starts with `bytes`, which must not point into the table.
Record* write_record(Cell& cell, Shape shape, std::string_view bytes, std::size_t size);

}  // namespace cairn::detail
