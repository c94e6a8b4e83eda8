#pragma once

#include <optional>
#include <string_view>

#include "engine/table/records/cell.h"
#include "formats/cairn/change.h"

// A list is a value whose elements are joined by a separator. An append costs the same whatever the
// list's length, in memory and in the flush, where it is a RocksDB merge of the new elements alone.
// So a record has to know which of its bytes are new, and its shape says that:
//
// - A list that fits a slot, or that the record's generation created, is flushed whole.
// - Shape::extended is for a short list whose start an older generation wrote. An append to such a
//   record copies it if it is frozen.
// - Shape::slice is for a long list, whose bytes the generations share.
// - Shape::appended is for a list whose start is on the disk, or on its way there.

namespace cairn::detail {

/// Adds elements to a list without reading it. They must not point into the table.
void append_value(Cell& cell, std::string_view elements);

/// Replaces a record of Shape::appended with the whole list.
void load_list(Cell& cell);

/// The bytes of a value or list that the record holds.
std::string_view contents_of_value(const Record& record);

/// What flushing a written value or list has to do, if anything.
std::optional<Change> change_of_value(const Record& record);

}  // namespace cairn::detail
