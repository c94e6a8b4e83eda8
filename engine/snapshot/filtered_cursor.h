#pragma once

#include <memory>
#include <string>
#include <utility>

#include "cairn/snapshot.h"
#include "cairn/verdict.h"

namespace cairn::detail {

/// `filter(entry, replacement)` gives a Verdict on each entry's value.
template <typename Filter>
class FilteredCursor final : public Cursor {
 public:
  FilteredCursor(std::unique_ptr<Cursor> source, Filter filter)
      : source_(std::move(source)), filter_(std::move(filter)) {}

  std::optional<Entry> next() override {
    while (std::optional<Entry> entry = source_->next()) {
      const Verdict verdict = filter_(*entry, replacement_);
      if (verdict == Verdict::replace) {
        entry->value = replacement_;
      }
      if (verdict != Verdict::drop) {
        return entry;
      }
    }
    return std::nullopt;
  }

 private:
  std::unique_ptr<Cursor> source_;
  Filter filter_;
  std::string replacement_;
};

template <typename Filter>
std::unique_ptr<Cursor> filtered(std::unique_ptr<Cursor> source, Filter filter) {
  return std::make_unique<FilteredCursor<Filter>>(std::move(source), std::move(filter));
}

}  // namespace cairn::detail
