#include "engine/table/records/values.h"

#include <string>

#include "engine/table/records/lists.h"

namespace cairn::detail {
namespace {

bool should_be_inline(const Cell& cell, std::optional<std::string_view> value) {
  return cell.index().admits_inline(cell.key.hash,
                                    cell.key.bytes.size() + value.value_or("").size(), !value);
}

Shape shape_for(std::optional<std::string_view> value) {
  return value ? Shape::value : Shape::absent;
}

/// Whether neither an older generation nor the backing has a value for the cell. If a value were
/// wrongly taken for fresh, erasing it would write no tombstone, and the older value would return.
bool would_be_fresh(const Cell& cell) {
  if (!cell.exists()) {
    return cell.subtable.resident;
  }
  return cell.is_dirty() ? cell.is_fresh() : cell.is_absent() && cell.is_clean();
}

void write_value(Cell& cell, std::optional<std::string_view> value, bool fresh) {
  if (should_be_inline(cell, value)) {
    cell.write_inline(value, fresh);
    return;
  }
  const std::string_view bytes = value.value_or("");
  Record* const record = write_record(cell, shape_for(value), bytes, bytes.size());
  record->fresh = fresh;
  if (!value) {
    cell.generations().note_emptied(cell.state, *record, cell.key.hash);
  }
}

}  // namespace

Record* write_record(Cell& cell, Shape shape, std::string_view bytes, std::size_t size) {
  Generations& generations = cell.generations();
  Record* const old = cell.record();
  const bool reuses =
      old != nullptr && old->shape() != Shape::slice && generations.may_change(*old);
  Record* const record = reuses ? generations.make_dirty(cell.state, old, size)
                                : generations.create_dirty(cell.state, cell.address(), shape, size);
  record->set_shape(shape);
  copy_bytes(bytes, record->data());
  cell.set(record);
  if (old != nullptr && !reuses) {
    generations.drop(cell.state, old);
  }
  return record;
}

void cache_value(Cell& cell, std::optional<std::string_view> value) {
  CAIRN_ASSERT(!cell.exists(), "what is read from the backing never replaces a write");
  if (should_be_inline(cell, value)) {
    cell.cache_inline(value);
    return;
  }
  const std::string_view bytes = value.value_or("");
  Record* const record =
      cell.generations().create(cell.state, cell.address(), shape_for(value), bytes.size());
  copy_bytes(bytes, record->data());
  cell.set(record);
}

std::optional<std::string_view> get_value(Cell& cell) {
  if (!cell.exists()) {
    if (cell.subtable.resident) {
      return std::nullopt;
    }
    std::string value;
    const bool found = cell.table.backing->get(cell.state, cell.address(), {}, value);
    cache_value(cell, found ? std::optional<std::string_view>(value) : std::nullopt);
  } else if (!cell.is_inline() && cell.record()->shape() == Shape::appended) {
    load_list(cell);
  }
  if (cell.is_inline()) {
    return cell.place.slot.value();
  }
  return cell.is_absent() ? std::nullopt : std::optional(contents_of_value(*cell.record()));
}

void put_value(Cell& cell, std::string_view value) {
  if (is_known_absent(cell)) {
    cell.count_entries(1);
  }
  write_value(cell, value, would_be_fresh(cell));
}

void erase_value(Cell& cell) {
  if (is_known_absent(cell)) {
    return;
  }
  cell.count_entries(-1);
  if (cell.exists() && cell.is_dirty() && cell.is_fresh()) {
    // The value was created in this generation, so the backing need never hear of it.
    cell.remove();
    return;
  }
  write_value(cell, std::nullopt, /*fresh=*/false);
}

}  // namespace cairn::detail
