#pragma once

#include <functional>
#include <span>

#include "engine/table/records/generations.h"
#include "engine/table/records/lists.h"
#include "engine/table/records/page.h"
#include "formats/cairn/entry_layout.h"

// Turns records and inline entries into the writes that they stand for.

namespace cairn::detail {

/// The two ways to read a record.
enum class Extent : std::uint8_t {
  changes,   ///< What its generation changed.
  contents,  ///< All that it holds, as puts.
};

/// A value, a list or a page of a map: either a record or an inline entry.
class Piece {
 public:
  explicit Piece(const Record* record) : record_(record) {}
  explicit Piece(IndexSlot slot) : record_(slot.record_if_any()), inline_(slot) {}

  [[nodiscard]] std::string_view address() const {
    return record_ != nullptr ? record_->address() : inline_.address();
  }
  [[nodiscard]] const Record* record() const { return record_; }
  [[nodiscard]] const void* place_in_memory() const {
    return record_ != nullptr ? static_cast<const void*>(record_) : inline_.data();
  }

  /// Asks for the first few cache lines. A record's header should have been fetched already.
  void prefetch() const {
    constexpr std::size_t kMostBytes = 512;
    const auto* const start = static_cast<const char*>(place_in_memory());
    const std::size_t bytes = record_ != nullptr ? std::min(record_->footprint(), kMostBytes) : 0;
    for (std::size_t offset = 0; offset <= bytes; offset += 64) {
      prefetch_line(start + offset);
    }
  }

  /// The key of each change is the map key alone.
  template <typename Visit>
  void for_each_change(Extent extent, const Visit& visit) const {
    if (record_ == nullptr) {
      const std::optional<std::string_view> value = inline_.value();
      visit(value ? Change{Change::Kind::put, {}, *value} : Change{Change::Kind::erase});
    } else if (record_->is_page()) {
      for_each_in_page(extent, visit);
    } else if (extent == Extent::contents) {
      visit(Change{Change::Kind::put, {}, contents_of_value(*record_)});
    } else if (const std::optional<Change> change = change_of_value(*record_)) {
      visit(*change);
    }
  }

 private:
  template <typename Visit>
  void for_each_in_page(Extent extent, const Visit& visit) const {
    for (PageReader entry(record_->payload()); entry.valid(); entry.next()) {
      const bool erased = entry->is(PageEntry::kErased);
      const bool wanted = extent == Extent::changes ? entry->is(PageEntry::kDirty) : !erased;
      if (wanted) {
        visit(Change{erased ? Change::Kind::erase : Change::Kind::put, entry->key, entry->value});
      }
    }
  }

  const Record* record_;
  IndexSlot inline_;
};

/// Pieces of one state and key group.
struct Pieces {
  TransientVector<Piece> all;

  /// Some pieces may point into this buffer, so it must be moved and never copied.
  std::unique_ptr<TransientVector<char>> copied_slots = {};
};

/// Whether the changes come to more than `bytes`.
bool changes_exceed(const Written& written, std::size_t bytes);

/// Visits what was written a key group at a time, in the order of the groups.
void for_each_written_group(const Written& written,
                            const std::function<void(KeyGroup, Pieces)>& visit);

/// Visits the changes in the order of their stored keys. No key comes twice.
void for_each_change(const Written& written, GroupPrefix prefix,
                     const std::function<void(const Change&)>& visit);

}  // namespace cairn::detail
