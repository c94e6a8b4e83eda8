#include "engine/table/records/lists.h"

#include <array>
#include <ranges>
#include <string>
#include <vector>

#include "engine/table/records/values.h"
#include "formats/cairn/entry_layout.h"

namespace cairn::detail {
namespace {

/// Follows a list of Shape::extended.
struct Extension {
  std::uint32_t new_from;  // where the elements of this generation start
};

/// Follows the elements of Shape::appended.
struct Append {
  const Record* older;  // the list's record before this one; gone once its generation is released
  GenerationNumber older_generation;
};

/// Where the elements that a record's generation added start in its whole list, or nullopt if the
/// generation wrote the whole list.
std::optional<std::size_t> start_of_new(const Record& record) {
  if (record.shape() == Shape::extended) {
    return record.trailer<Extension>().new_from;
  }
  if (record.shape() == Shape::slice && record.trailer<ListSlice>().new_from > 0) {
    return record.trailer<ListSlice>().new_from;
  }
  return std::nullopt;
}

/// The same, after an append to a record that holds a whole list.
std::optional<std::size_t> start_of_new_after_append(const Record& record, bool dirty) {
  const std::size_t size = contents_of_value(record).size();
  const std::optional<std::size_t> start = dirty ? start_of_new(record) : size;
  return start == size ? size + sizeof kListSeparator : start;
}

void copy_after_separator(std::string_view elements, char* end) {
  *end = kListSeparator;
  copy_bytes(elements, end + 1);
}

void append_to_inline(Cell& cell, std::string_view elements) {
  const std::string_view kept = cell.place.slot.value().value_or("");
  const std::size_t size = kept.size() + 1 + elements.size();
  check_size("list", size, kMaxValueBytes);
  if (const std::size_t entry_size = cell.key.bytes.size() + size;
      entry_size <= cell.place.shard->slot_capacity() && cell.is_dirty() &&
      cell.index().admits_inline(cell.key.hash, entry_size, /*is_absent=*/false)) {
    copy_after_separator(elements, cell.place.slot.value_data() + kept.size());
    cell.place.slot.set_value_size(size);
    return;
  }
  std::array<char, 4 * IndexSlot::kMostBytes>
      small;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::string large(size > small.size() ? size : 0, '\0');
  char* const list = large.empty() ? small.data() : large.data();
  copy_bytes(kept, list);
  copy_after_separator(elements, list + kept.size());
  put_value(cell, {list, size});
}

/// Adds elements after the record's contents, leaving room for a trailer.
Record* grow_record(Cell& cell, Shape shape, std::string_view elements, std::size_t trailer_bytes) {
  const std::size_t kept = contents_of_value(*cell.record()).size();
  Record* const record = cell.generations().make_dirty(cell.state, cell.record(),
                                                       kept + 1 + elements.size() + trailer_bytes);
  record->set_shape(shape);
  copy_after_separator(elements, record->data() + kept);
  cell.set(record);
  return record;
}

/// Adds elements to a long list. That copies the list only if its buffer is full and shared.
void grow_slice(Cell& cell, std::string_view elements, std::size_t new_from) {
  Generations& generations = cell.generations();
  Record* const old = cell.record();
  const std::string_view kept = contents_of_value(*old);
  const std::size_t size = kept.size() + 1 + elements.size();
  ListSlice slice{old->list_buffer(), static_cast<std::uint32_t>(size),
                  static_cast<std::uint32_t>(new_from)};
  generations.memory().note_entry(size, size - new_from);
  const bool has_room = slice.buffer != nullptr && size <= slice.buffer->capacity;
  if (has_room && generations.is_dirty(*old)) {
    copy_after_separator(elements, slice.buffer->data() + kept.size());
    old->set_trailer(slice);
    return;
  }
  if (!has_room && slice.buffer != nullptr && slice.buffer->references == 1 &&
      generations.may_change(*old)) {
    slice.buffer = generations.grow_list_buffer(cell.state, *old, size);
  } else if (!has_room) {
    slice.buffer = generations.memory().create_list_buffer(cell.state, size);
    kept.copy(slice.buffer->data(), kept.size());
  }
  copy_after_separator(elements, slice.buffer->data() + kept.size());
  Record* const record = generations.create_dirty_slice(cell.state, cell.address(), slice);
  record->fresh = generations.is_dirty(*old) && old->fresh != 0;
  cell.set(record);
  generations.drop(cell.state, old);
}

/// Starts a record of this generation's elements alone.
void begin_appends(Cell& cell, std::string_view elements) {
  // A frozen record stays where it is until it is released, so the link to it holds until then.
  const Record* const old = cell.record();
  const bool frozen = old != nullptr && cell.generations().is_frozen(*old);
  const Append link = frozen ? Append{old, old->generation} : Append{nullptr, 0};
  write_record(cell, Shape::appended, elements, elements.size() + sizeof link)->set_trailer(link);
}

/// Whether an append should leave the start of a list to the backing, because memory is short and
/// nobody has read the list lately. A list that is dirty in every generation could otherwise never
/// be evicted, and the table would flush very often and very little.
bool should_let_go_of_start(const Cell& cell) {
  return cell.table.crowded && cell.table.backing != nullptr &&
         contents_of_value(*cell.record()).size() > cell.table.thresholds.page_bytes / 8 &&
         !cell.take_referenced();
}

}  // namespace

std::string_view contents_of_value(const Record& record) {
  std::string_view bytes = record.payload();
  if (record.shape() == Shape::extended) {
    bytes.remove_suffix(sizeof(Extension));
  } else if (record.shape() == Shape::appended) {
    bytes.remove_suffix(sizeof(Append));
  } else if (ListBuffer* const buffer = record.list_buffer()) {
    return {buffer->data(), record.trailer<ListSlice>().size};
  }
  return bytes;
}

void load_list(Cell& cell) {
  Generations& generations = cell.generations();
  Record* const record = cell.record();
  // The unreleased records of the list, newest first. The last may hold the list's whole start.
  std::vector<const Record*> unreleased;
  for (Append link{record, record->generation}; link.older_generation > generations.released();) {
    unreleased.push_back(link.older);
    link = link.older->shape() == Shape::appended ? link.older->trailer<Append>() : Append{};
  }
  std::string list;
  GenerationNumber on_disk = 0;
  if (unreleased.empty() || unreleased.back()->shape() == Shape::appended) {
    on_disk = cell.table.backing->get_list(cell.state, cell.address(), list);
    CAIRN_ASSERT(on_disk >= generations.released(), "the backing has every released generation");
  }
  // A flush may already have applied some of these appends, and they must not be added twice.
  for (auto piece = unreleased.rbegin(); piece != unreleased.rend(); ++piece) {
    if ((*piece)->generation > on_disk) {
      add_to_list(contents_of_value(**piece), list);
    }
  }
  check_size("list", list.size(), kMaxValueBytes);
  // The list is empty only if the backing has had all its elements, and they have expired there.
  if (unreleased.empty()) {
    Record* const whole = generations.resize(cell.state, record, list.size());
    whole->set_shape(list.empty() ? Shape::absent : Shape::value);
    copy_bytes(list, whole->data());
    cell.set(whole);
    return;
  }
  if (list.empty()) {
    erase_value(cell);
    return;
  }
  // The record becomes dirty even if it has nothing new. A clean record could be evicted before the
  // older appends have been applied, and the next read would then lack their elements.
  const std::size_t new_bytes =
      generations.is_dirty(*record) ? contents_of_value(*record).size() : 0;
  write_record(cell, Shape::extended, list, list.size() + sizeof(Extension))
      ->set_trailer(Extension{static_cast<std::uint32_t>(list.size() - new_bytes)});
}

void append_value(Cell& cell, std::string_view elements) {
  if (is_known_absent(cell)) {
    put_value(cell, elements);
    return;
  }
  if (cell.is_inline()) {
    append_to_inline(cell, elements);
    return;
  }
  const Record* const old = cell.record();
  const bool dirty = old != nullptr && cell.is_dirty();
  if (old == nullptr ||
      (!dirty && (old->shape() == Shape::appended || should_let_go_of_start(cell)))) {
    begin_appends(cell, elements);
    return;
  }
  const std::size_t size = contents_of_value(*old).size() + 1 + elements.size();
  check_size("list", size, kMaxValueBytes);
  if (old->shape() == Shape::appended) {
    const auto link = old->trailer<Append>();
    grow_record(cell, Shape::appended, elements, sizeof link)->set_trailer(link);
    return;
  }
  const std::optional<std::size_t> new_from = start_of_new_after_append(*old, dirty);
  if (old->shape() == Shape::slice ||
      (size > cell.table.thresholds.long_list_bytes() && new_from != 0)) {
    grow_slice(cell, elements, new_from.value_or(0));
  } else if (new_from) {
    grow_record(cell, Shape::extended, elements, sizeof(Extension))
        ->set_trailer(Extension{static_cast<std::uint32_t>(*new_from)});
  } else {
    grow_record(cell, Shape::value, elements, 0);
  }
}

std::optional<Change> change_of_value(const Record& record) {
  const std::string_view bytes = contents_of_value(record);
  if (record.shape() == Shape::absent) {
    return Change{Change::Kind::erase};
  }
  if (record.shape() == Shape::appended) {
    return Change{Change::Kind::append, {}, bytes};
  }
  const std::optional<std::size_t> start = start_of_new(record);
  if (!start) {
    return Change{Change::Kind::put, {}, bytes};
  }
  return *start < bytes.size()
             ? std::optional(Change{Change::Kind::append, {}, bytes.substr(*start)})
             : std::nullopt;
}

}  // namespace cairn::detail
