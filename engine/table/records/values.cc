#include "engine/table/records/values.h"

#include <string>
#include <vector>

#include "cairn/bytes.h"
#include "engine/support/assert.h"
#include "formats/cairn/entry_layout.h"

namespace cairn::detail {
namespace {

/// Follows a list of Shape::extended.
struct Extension {
  std::uint32_t new_from;  // where the elements of this generation start
};

/// Follows the elements of Shape::appended.
struct Append {
  const Record* older;  // the appends before these; gone once its generation is released
  GenerationNumber older_generation;
};

bool known_absent(const Cell& cell) {
  return cell.record() == nullptr ? cell.subtable.resident
                                  : cell.record()->shape() == Shape::absent;
}

void fill(Cell& cell, Record* record, Shape shape, std::string_view bytes) {
  record->set_shape(shape);
  copy_bytes(bytes, record->data());
  cell.set(record);
}

/// The cell's record in the current generation, made if there is none.
Record* dirty_record(Cell& cell, std::size_t size) {
  return cell.record() != nullptr
             ? cell.generations.make_dirty(cell.state, cell.record(), size)
             : cell.generations.create_dirty(cell.state, cell.address, Shape::absent, size);
}

/// Replaces a record of Shape::appended with the whole list.
void load_list(Cell& cell) {
  Record* const record = cell.record();
  std::vector<const Record*> unreleased;
  for (Append link{record, record->generation}; link.older_generation > cell.generations.released();
       link = link.older->trailer<Append>()) {
    unreleased.push_back(link.older);
  }
  std::string list;
  const GenerationNumber on_disk = cell.backing->get_list(cell.state, cell.address, list);
  CAIRN_ASSERT(on_disk >= cell.generations.released(), "the backing has every released generation");
  // A flush may already have applied some of these appends, and they must not be added twice.
  for (auto piece = unreleased.rbegin(); piece != unreleased.rend(); ++piece) {
    if ((*piece)->generation > on_disk) {
      add_to_list(contents_of_value(**piece), list);
    }
  }
  check_size("list", list.size(), kMaxValueBytes);
  // The list is empty only if the backing has had all its elements, and they have expired there.
  const Shape shape = list.empty() ? Shape::absent : Shape::value;
  if (unreleased.empty()) {
    fill(cell, cell.generations.resize(cell.state, record, list.size()), shape, list);
    return;
  }
  if (shape == Shape::absent) {
    erase_value(cell);
    return;
  }
  // The record becomes dirty even if it has nothing new. A clean record could be evicted before the
  // older appends have been applied, and the next read would then lack their elements.
  const std::size_t new_bytes =
      cell.generations.is_dirty(*record) ? contents_of_value(*record).size() : 0;
  fill(cell, dirty_record(cell, list.size() + sizeof(Extension)), Shape::extended, list);
  cell.record()->set_trailer(Extension{static_cast<std::uint32_t>(list.size() - new_bytes)});
}

/// Adds elements after the record's contents, leaving room for a trailer.
Record* grow_list(Cell& cell, Shape shape, std::string_view elements, std::size_t trailer_bytes) {
  const std::size_t kept = contents_of_value(*cell.record()).size();
  check_size("list", kept + 1 + elements.size(), kMaxValueBytes);
  Record* const record = dirty_record(cell, kept + 1 + elements.size() + trailer_bytes);
  record->set_shape(shape);
  record->data()[kept] = kListSeparator;
  copy_bytes(elements, record->data() + kept + 1);
  cell.set(record);
  return record;
}

}  // namespace

std::string_view contents_of_value(const Record& record) {
  std::string_view bytes = record.payload();
  if (record.shape() == Shape::extended) {
    bytes.remove_suffix(sizeof(Extension));
  } else if (record.shape() == Shape::appended) {
    bytes.remove_suffix(sizeof(Append));
  }
  return bytes;
}

void cache_value(Cell& cell, std::optional<std::string_view> value) {
  CAIRN_ASSERT(cell.record() == nullptr, "what is read from the backing never replaces a write");
  const Shape shape = value ? Shape::value : Shape::absent;
  fill(cell, cell.generations.create(cell.state, cell.address, shape, value ? value->size() : 0),
       shape, value.value_or(""));
}

std::optional<std::string_view> get_value(Cell& cell) {
  if (cell.record() == nullptr) {
    if (cell.subtable.resident) {
      return std::nullopt;
    }
    std::string value;
    const bool found = cell.backing->get(cell.state, cell.address, {}, value);
    cache_value(cell, found ? std::optional<std::string_view>(value) : std::nullopt);
  } else if (cell.record()->shape() == Shape::appended) {
    load_list(cell);
  }
  const Record& record = *cell.record();
  return record.shape() == Shape::absent ? std::nullopt : std::optional(contents_of_value(record));
}

void put_value(Cell& cell, std::string_view value) {
  const Record* const old = cell.record();
  if (known_absent(cell)) {
    cell.count_entries(1);
  }
  // If a record were wrongly taken for fresh, erasing it would write no tombstone, and the older
  // value would come back from the backing.
  bool fresh = false;
  if (old == nullptr) {
    fresh = cell.subtable.resident;
  } else if (cell.generations.is_dirty(*old)) {
    fresh = old->fresh != 0;
  } else {
    fresh = old->shape() == Shape::absent && cell.generations.is_clean(*old);
  }
  fill(cell, dirty_record(cell, value.size()), Shape::value, value);
  cell.record()->fresh = fresh;
}

void append_value(Cell& cell, std::string_view elements) {
  const Record* const old = cell.record();
  if (known_absent(cell)) {
    put_value(cell, elements);
    return;
  }
  const bool dirty = old != nullptr && cell.generations.is_dirty(*old);
  if (old == nullptr || (old->shape() == Shape::appended && !dirty)) {
    // These are this generation's first elements, and the start of the list is not in memory.
    // A frozen record stays where it is until it is released, so the link to it holds until then.
    const bool frozen = old != nullptr && cell.generations.is_frozen(*old);
    const Append link = frozen ? Append{old, old->generation} : Append{nullptr, 0};
    fill(cell, dirty_record(cell, elements.size() + sizeof link), Shape::appended, elements);
    cell.record()->set_trailer(link);
  } else if (old->shape() == Shape::appended) {
    const auto link = old->trailer<Append>();
    grow_list(cell, Shape::appended, elements, sizeof link)->set_trailer(link);
  } else if (dirty && old->shape() == Shape::value) {
    // This generation writes the whole list anyway.
    grow_list(cell, Shape::value, elements, 0);
  } else {
    // The list is in memory, and only what this generation has added is to be flushed.
    const auto size = static_cast<std::uint32_t>(contents_of_value(*old).size());
    const bool has_new = dirty && old->trailer<Extension>().new_from < size;
    const Extension extension = has_new ? old->trailer<Extension>() : Extension{size + 1};
    grow_list(cell, Shape::extended, elements, sizeof extension)->set_trailer(extension);
  }
}

void erase_value(Cell& cell) {
  const Record* const old = cell.record();
  if (known_absent(cell)) {
    return;
  }
  cell.count_entries(-1);
  if (old != nullptr && cell.generations.is_dirty(*old) && old->fresh) {
    // The value was created in this generation, so the backing need never hear of it.
    cell.remove();
    return;
  }
  fill(cell, dirty_record(cell, 0), Shape::absent, {});
  cell.generations.note_emptied(cell.state, *cell.record(), cell.address.hash);
}

std::optional<Change> change_of_value(const Record& record) {
  const std::string_view bytes = contents_of_value(record);
  switch (record.shape()) {
    case Shape::absent:
      return Change{Change::Kind::erase};
    case Shape::appended:
      return Change{Change::Kind::append, {}, bytes};
    case Shape::extended: {
      const std::string_view added = bytes.substr(record.trailer<Extension>().new_from);
      return added.empty() ? std::nullopt : std::optional(Change{Change::Kind::append, {}, added});
    }
    default:
      return Change{Change::Kind::put, {}, bytes};
  }
}

}  // namespace cairn::detail
