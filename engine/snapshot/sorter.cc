#include "engine/snapshot/sorter.h"

#include <fcntl.h>

#include <algorithm>

#include "engine/snapshot/cursors.h"
#include "engine/storage/region.h"
#include "engine/storage/stored_files.h"
#include "engine/support/in_order.h"

namespace cairn::detail {
namespace {

constexpr int kStateBits = 16;
constexpr const char* kSpillFile = "runs";

/// What comes before the key and the value of a record.
struct RecordHead {
  std::uint32_t state;
  std::uint32_t key_size;
  std::uint32_t value_size;
};

void append_record(const Entry& entry, TransientVector<char>& records) {
  const RecordHead head{static_cast<std::uint32_t>(entry.state),
                        static_cast<std::uint32_t>(entry.key.size()),
                        static_cast<std::uint32_t>(entry.value.size())};
  for (const std::string_view part :
       {std::string_view(reinterpret_cast<const char*>(&head), sizeof head), entry.key,
        entry.value}) {
    append_bytes(part, records);
  }
}

std::optional<Entry> take_record(std::string_view& records) {
  RecordHead head{};
  if (records.copy(reinterpret_cast<char*>(&head), sizeof head) < sizeof head ||
      records.size() - sizeof head < std::size_t{head.key_size} + head.value_size) {
    return std::nullopt;
  }
  ByteReader in(records.substr(sizeof head));
  const Entry entry{head.state, in.read_bytes(head.key_size), in.read_bytes(head.value_size)};
  records = in.rest();
  return entry;
}

/// Merges one partition of several runs.
class RunMerger final : public Cursor {
 public:
  RunMerger(std::shared_ptr<const Sorter> owner, const std::vector<Region>& runs,
            Sorter::Repeats repeats)
      : owner_(std::move(owner)), repeats_(repeats) {
    constexpr std::size_t kBufferBytes = std::size_t{4} << 20;
    for (const Region& run : runs) {
      readers_.push_back(std::make_unique<RegionReader>(
          run, /*compressed=*/false,
          std::clamp(kBufferBytes / runs.size(), std::size_t{4096}, kChunkBytes)));
      advance(readers_.size() - 1);
    }
  }

  std::optional<Entry> next() override {
    while (true) {
      // A run is advanced only now, because the entry that was last given points into its buffer.
      if (given_) {
        const std::size_t run = given_->run;
        given_.reset();
        advance(run);
      }
      if (heap_.empty()) {
        return std::nullopt;
      }
      std::ranges::pop_heap(heap_, comes_later);
      given_ = heap_.back();
      heap_.pop_back();
      if (repeats_ == Sorter::Repeats::all_in_order || !later_run_has(given_->entry)) {
        return given_->entry;
      }
    }
  }

  [[nodiscard]] bool sorted() const override { return true; }

 private:
  struct Front {
    Entry entry;
    std::size_t run;
  };

  static bool comes_later(const Front& a, const Front& b) {
    return std::tie(a.entry.state, a.entry.key, a.run) >
           std::tie(b.entry.state, b.entry.key, b.run);
  }

  /// Whether the next entry to be merged has the same key, and so replaces this entry.
  [[nodiscard]] bool later_run_has(const Entry& entry) const {
    return !heap_.empty() && heap_[0].entry.state == entry.state && heap_[0].entry.key == entry.key;
  }

  /// Puts the next entry of a run, if the run has one, on the heap.
  void advance(std::size_t run) {
    do {
      if (const auto entry = take_record(readers_[run]->unused())) {
        heap_.push_back({*entry, run});
        std::ranges::push_heap(heap_, comes_later);
        return;
      }
    } while (readers_[run]->refill());
  }

  const std::shared_ptr<const Sorter> owner_;
  const Sorter::Repeats repeats_;
  std::vector<std::unique_ptr<RegionReader>> readers_;
  std::vector<Front> heap_;
  std::optional<Front> given_;
};

}  // namespace

Sorter::Sorter(std::filesystem::path scratch_parent, std::size_t memory_bytes, Repeats repeats)
    : scratch_parent_(std::move(scratch_parent)), memory_bytes_(memory_bytes), repeats_(repeats) {}

void Sorter::add(std::uint64_t partition, const Entry& entry) {
  const std::size_t needed =
      records_.size() + sizeof(RecordHead) + entry.key.size() + entry.value.size();
  if (!items_.empty() && needed + (2 * items_.size() * sizeof(Item)) > memory_bytes_) {
    spill();
  } else if (needed > kChunkBytes && records_.capacity() < memory_bytes_) {
    // Reserved pages cost nothing until they are touched, whereas growing would copy the records.
    records_.reserve(memory_bytes_);
  }
  std::uint64_t key_start = 0;
  entry.key.copy(reinterpret_cast<char*>(&key_start), sizeof key_start);
  items_.push_back(
      {(partition << kStateBits) | entry.state, big_endian(key_start), records_.size()});
  append_record(entry, records_);
}

Entry Sorter::entry_of(const Item& item) const {
  std::string_view record = std::string_view(records_.data(), records_.size()).substr(item.offset);
  return *take_record(record);
}

void Sorter::sort() {
  const auto compare = [&](const Item& a, const Item& b) {
    const auto order = std::tie(a.rank, a.key_start) <=> std::tie(b.rank, b.key_start);
    return std::is_neq(order) ? order : entry_of(a).key <=> entry_of(b).key;
  };
  const auto in_order = [&](const Item& a, const Item& b) {
    const auto order = compare(a, b);
    return std::is_neq(order) ? std::is_lt(order) : a.offset < b.offset;
  };
  const auto first_out_of_order = std::ranges::adjacent_find(
      items_, [&](const Item& a, const Item& b) { return std::is_gteq(compare(a, b)); });
  if (first_out_of_order == items_.end()) {
    return;  // The items are sorted already, and no key repeats.
  }
  std::ranges::sort(items_, in_order);
  if (repeats_ == Repeats::last_only) {
    // `unique` keeps the first of equal items, so it runs backwards to keep the last.
    const auto repeats = std::ranges::unique(
        std::ranges::subrange(items_.rbegin(), items_.rend()),
        [&](const Item& a, const Item& b) { return std::is_eq(compare(a, b)); });
    items_.erase(items_.begin(), repeats.begin().base());
  }
}

void Sorter::spill() {
  if (!file_) {
    scratch_.emplace(scratch_parent_);
    file_.emplace(scratch_->path() / kSpillFile, O_WRONLY | O_CREAT | O_EXCL);
  }
  sort();
  Run& run = runs_.emplace_back();
  TransientVector<char> chunk;
  for (const Item& item : items_) {
    const std::uint64_t partition = item.rank >> kStateBits;
    if (run.empty() || run.back().partition != partition) {
      run.push_back({partition, spilled_bytes_ + chunk.size()});
    }
    append_record(entry_of(item), chunk);
    if (chunk.size() >= kChunkBytes || &item == &items_.back()) {
      file_->append({chunk.data(), chunk.size()});
      spilled_bytes_ += chunk.size();
      chunk.clear();
    }
  }
  run.push_back({std::numeric_limits<std::uint64_t>::max(), spilled_bytes_});
  records_.clear();
  items_.clear();
}

void Sorter::finish() {
  if (runs_.empty()) {
    sort();
    return;
  }
  spill();
  records_.shrink_to_fit();
  items_.shrink_to_fit();
}

std::unique_ptr<Cursor> Sorter::read(std::uint64_t partition) const {
  if (!scratch_) {
    const auto own = std::ranges::equal_range(
        items_, partition, {}, [](const Item& item) { return item.rank >> kStateBits; });
    return make_cursor(/*sorted=*/true, [owner = shared_from_this(), item = own.begin(),
                                         end = own.end()]() mutable {
      return item == end ? std::nullopt : std::optional(owner->entry_of(*item++));
    });
  }
  const Region file{local_storage(scratch_->path()), kSpillFile, spilled_bytes_};
  std::vector<Region> regions;
  for (const Run& run : runs_) {
    const auto start = std::ranges::lower_bound(run, partition, {}, &PartitionStart::partition);
    if (start->partition == partition) {
      regions.push_back(file.part(start->offset, std::next(start)->offset - start->offset));
    }
  }
  return std::make_unique<RunMerger>(shared_from_this(), regions, repeats_);
}

std::unique_ptr<Cursor> sorted_cursor(std::unique_ptr<Cursor> entries,
                                      const std::filesystem::path& scratch_parent,
                                      std::size_t memory_bytes) {
  if (entries->sorted()) {
    return entries;
  }
  const auto sorter = std::make_shared<Sorter>(scratch_parent, memory_bytes);
  while (const auto entry = entries->next()) {
    sorter->add(0, *entry);
  }
  sorter->finish();
  return sorter->read(0);
}

std::unique_ptr<Cursor> sorted_if_wanted(std::unique_ptr<Cursor> entries,
                                         const Selection& selection) {
  if (!selection.prefer_sorted) {
    return entries;
  }
  return sorted_cursor(std::move(entries), selection.sort_dir,
                       std::min(Sorter::kTotalBytes / worker_count(), selection.sort_bytes));
}

}  // namespace cairn::detail
