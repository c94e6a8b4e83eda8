#include "engine/store/table/changes.h"

#include <algorithm>
#include <vector>

#include "engine/store/table/page.h"
#include "engine/store/table/values.h"

namespace cairn::detail {
namespace {

/// How many records ahead to ask the processor for. They lie all over memory.
constexpr std::size_t kLookAhead = 8;

bool is_page(const Record& record) {
  return record.shape() == Shape::page || record.shape() == Shape::partial_page;
}

/// The key of each change is the map key alone.
template <typename Visit>
void visit_record(const Record& record, const Visit& visit) {
  if (!is_page(record)) {
    if (const auto change = change_of_value(record)) {
      visit(*change);
    }
    return;
  }
  for (PageReader entry(record.payload()); entry.valid(); entry.next()) {
    if (entry->is(PageEntry::kDirty)) {
      visit(Change{entry->is(PageEntry::kErased) ? Change::Kind::erase : Change::Kind::put,
                   entry->key, entry->value});
    }
  }
}

/// Decides most comparisons without a look at the record.
struct SortKey {
  explicit SortKey(const Record* of) : record(of), group(static_cast<KeyGroup>(of->group)) {
    of->address().copy(reinterpret_cast<char*>(&address_start), sizeof address_start);
    address_start = big_endian(address_start);
  }

  bool operator<(const SortKey& other) const {
    if (group != other.group) {
      return group < other.group;
    }
    if (address_start != other.address_start) {
      return address_start < other.address_start;
    }
    const int order = record->address().compare(other.record->address());
    if (order != 0 || !is_page(*record)) {
      return order < 0;
    }
    // Pages of one map do not overlap, so their first keys order them.
    return PageReader(record->payload())->key < PageReader(other.record->payload())->key;
  }

  std::uint64_t address_start = 0;
  const Record* record;
  KeyGroup group;
};

}  // namespace

bool changes_exceed(std::span<Record* const> written, std::size_t bytes) {
  constexpr std::size_t kBytesPerChange = 32;
  std::size_t total = 0;
  return std::ranges::any_of(written, [&](const Record* record) {
    visit_record(*record, [&](const Change& change) {
      total += kBytesPerChange + record->address_size + change.key.size() + change.value.size();
    });
    return total > bytes;
  });
}

void for_each_change(std::span<Record* const> written, GroupPrefix prefix,
                     const std::function<void(const Change&)>& visit) {
  std::vector<SortKey> sorted;
  sorted.reserve(written.size());
  for (std::size_t i = 0; i < written.size(); ++i) {
    __builtin_prefetch(written[std::min(i + kLookAhead, written.size() - 1)]);
    sorted.emplace_back(written[i]);
  }
  std::ranges::sort(sorted, std::less());

  ByteWriter key;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    __builtin_prefetch(sorted[std::min(i + kLookAhead, sorted.size() - 1)].record);
    visit_record(*sorted[i].record, [&](const Change& change) {
      key.clear();
      prefix.write(sorted[i].group, key);
      key.write_bytes(sorted[i].record->address());
      key.write_bytes(change.key);
      visit({change.kind, key.view(), change.value});
    });
  }
}

}  // namespace cairn::detail
