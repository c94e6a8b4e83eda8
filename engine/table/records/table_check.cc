#include "engine/table/records/table_check.h"

#include <set>

#include "engine/support/assert.h"
#include "engine/table/records/changes.h"
#include "engine/table/records/page_directory.h"
#include "formats/base/checksum.h"

namespace cairn::detail {
namespace {

/// Checks the subtables of one state, and adds up what it finds in them.
class StateCheck {
 public:
  StateCheck(const RecordTable& table, StateId state)
      : table_(table),
        generations_(table.generations()),
        has_backing_(table.has_backing()),
        state_(state) {}

  void check_subtable(const Subtable& subtable, KeyGroup group) {
    CAIRN_ASSERT(has_backing_ || subtable.resident, "a table without a backing is resident");
    subtable_ = &subtable;
    group_ = group;
    std::size_t entries = 0;
    for (const Shard& shard : subtable.all_shards()) {
      const std::size_t before = entries;
      shard.for_each([&](IndexSlot slot, Position /*at*/) {
        check_slot(slot);
        ++entries;
      });
      CAIRN_ASSERT(entries - before == shard.count, "a shard counts its entries");
      CAIRN_ASSERT(shard.count + shard.room <= shard.bucket_count * Bucket::kLanes,
                   "a shard has a free slot for as long as it has room");
      count_memory(*Index::record_of(shard.buckets));
    }
    CAIRN_ASSERT(entries == subtable.count, "a subtable counts its entries");
    if (subtable.shards != nullptr) {
      count_memory(*Index::record_of(subtable.shards));
    }
    for (const InlineChanges* each = subtable.changes; each != nullptr; each = each->older) {
      check_marks(*each);
    }
  }

  void check_totals() {
    const Written& written = generations_.written(state_);
    CAIRN_ASSERT(dirty_records_ == written.records.size() && dirty_inline_ == written.inline_count,
                 "every dirty entry is in the index");
    for (const Record* record : generations_.dropped_records(state_)) {
      count_memory(*record);
    }
    CAIRN_ASSERT(record_bytes_ == generations_.memory().record_bytes_of(state_),
                 "every record that is charged for is in the index, or waits to be freed");
  }

 private:
  void count_memory(const Record& record) {
    record_bytes_ += record.footprint();
    if (const ListBuffer* buffer = record.list_buffer();
        buffer != nullptr && list_buffers_.insert(buffer).second) {
      record_bytes_ += buffer->footprint();
    }
  }

  void check_slot(IndexSlot slot) {
    CAIRN_ASSERT(subtable_->find(table_.hashed(Piece(slot).address())).slot.data() == slot.data(),
                 "a look-up finds each entry, and no address has two");
    if (slot.is_inline()) {
      return;
    }
    const Record& record = *slot.record();
    CAIRN_ASSERT(subtable_->has_had_records, "a subtable knows that it has records");
    CAIRN_ASSERT(slot.is_directory() == (record.shape() == Shape::directory),
                 "a slot knows that it has a directory, or eviction would drop the whole map");
    check_record(record);
    if (const PageDirectory* directory = PageDirectory::of(&record)) {
      check_directory(*directory, record.address());
    } else if (record.is_page()) {
      check_page(record, "", std::nullopt);
    }
  }

  void check_marks(const InlineChanges& changes) {
    CAIRN_ASSERT(changes.generation > generations_.released(), "a release clears the marks");
    CAIRN_ASSERT(has_backing_ || changes.generation <= subtable_->written_in,
                 "a heap subtable knows its last write, or a checkpoint would skip it");
    changes.for_each_marked([&](std::size_t shard, Position at) {
      const IndexSlot slot = subtable_->shards[shard].slot(at);
      CAIRN_ASSERT(slot.is_inline() &&
                       subtable_->find(table_.hashed(slot.address())).slot.data() == slot.data(),
                   "a mark is on an inline entry");
      CAIRN_ASSERT(changes.older == nullptr || !changes.older->is_marked(shard, at),
                   "an entry is saved before a later generation overwrites it");
      dirty_inline_ += changes.generation == generations_.current() ? 1 : 0;
    });
  }

  void check_record(const Record& record) {
    count_memory(record);
    CAIRN_ASSERT(record.group == group_, "a record is in the subtable of its key group");
    CAIRN_ASSERT(has_backing_ || record.generation <= subtable_->written_in,
                 "a heap subtable knows its last write, or a checkpoint would skip it");
    CAIRN_ASSERT(has_backing_ ||
                     (record.shape() != Shape::appended && record.shape() != Shape::partial_page),
                 "a table without a backing has every list and page whole");
    CAIRN_ASSERT(record.shape() != Shape::absent || record.size == 0,
                 "an absent value has no bytes");
    if (generations_.is_dirty(record)) {
      const std::span<Record* const> dirty = generations_.written(state_).records;
      CAIRN_ASSERT(record.dirty_position < dirty.size() && dirty[record.dirty_position] == &record,
                   "a dirty record is in the dirty list, or it would never be flushed");
      ++dirty_records_;
    }
  }

  void check_directory(const PageDirectory& directory, std::string_view address) {
    CAIRN_ASSERT(directory[PageDirectory::begin()].lower.empty(),
                 "the first page of a map starts at the empty key");
    for (auto at = PageDirectory::begin(); at != directory.end(); at = directory.next(at)) {
      const PageDirectory::Node& node = directory[at];
      CAIRN_ASSERT(directory.find(node.lower) == at, "the ranges of a map's pages rise");
      CAIRN_ASSERT(!node.dead || (node.page != nullptr && node.page->shape() == Shape::page &&
                                  !has_live_entry(node.page->payload())),
                   "a page that scans pass over has no live entry");
      if (node.page == nullptr) {
        CAIRN_ASSERT(has_backing_, "only a table with a backing lacks pages");
        continue;
      }
      CAIRN_ASSERT(node.page->is_page() && node.page->address() == address,
                   "a directory holds pages of its own map");
      check_record(*node.page);
      std::optional<std::string_view> upper;
      if (const auto next = directory.next(at); next != directory.end()) {
        upper = directory[next].lower;
      }
      check_page(*node.page, node.lower, upper);
    }
  }

  static void check_page(const Record& page, std::string_view lower,
                         std::optional<std::string_view> upper) {
    std::optional<std::string_view> previous;
    PageReader entry(page.payload());
    for (; entry.valid(); entry.next()) {
      CAIRN_ASSERT(entry.offset() + entry->encoded_size() <= page.size,
                   "an entry ends within its page");
      CAIRN_ASSERT(!previous || *previous < entry->key, "the keys of a page rise");
      CAIRN_ASSERT(lower <= entry->key && (!upper || entry->key < *upper),
                   "the keys of a page are in its range");
      CAIRN_ASSERT(!entry->is(PageEntry::kFresh) || entry->is(PageEntry::kDirty),
                   "a fresh entry is dirty");
      previous = entry->key;
    }
  }

  const RecordTable& table_;
  const Generations& generations_;
  const bool has_backing_;
  const StateId state_;
  const Subtable* subtable_ = nullptr;
  KeyGroup group_ = 0;
  std::size_t record_bytes_ = 0;
  std::set<const ListBuffer*> list_buffers_;
  std::size_t dirty_records_ = 0;
  std::size_t dirty_inline_ = 0;
};

}  // namespace

void check_whole_table(const RecordTable& table) {
  const KeyGroupRange groups = table.key_groups();
  for (StateId state = 0; state < table.state_count(); ++state) {
    StateCheck check(table, state);
    for (KeyGroup group = groups.first; group < groups.end; ++group) {
      check.check_subtable(table.subtable(state, group), group);
    }
    check.check_totals();
  }
}

std::uint64_t checksum_of_contents(const RecordSnapshot& snapshot) {
  Checksum checksum;
  for (StateId state = 0; state < snapshot.state_count(); ++state) {
    for (KeyGroup group = snapshot.key_groups.first; group < snapshot.key_groups.end; ++group) {
      const Pieces pieces = snapshot.pieces(state, group);
      for (const Piece& piece : pieces.all) {
        checksum.add(piece.address());
        piece.for_each_change(Extent::contents, [&](const Change& entry) {
          checksum.add(entry.key);
          checksum.add(entry.value);
        });
      }
    }
  }
  return checksum.value();
}

void check_unchanged(const RecordSnapshot& snapshot) {
  CAIRN_ASSERT(!snapshot.checksum || checksum_of_contents(snapshot) == *snapshot.checksum,
               "a snapshot does not change");
}

bool is_worth_checking(const RecordTable& table) {
  constexpr std::size_t kSmallTableBytes = std::size_t{1} << 20;
  constexpr std::size_t kCostPerDirtyByte = 8;
  const Generations& generations = table.generations();
  return thorough_checks() &&
         generations.memory().used_bytes() <=
             kSmallTableBytes + (kCostPerDirtyByte * generations.dirty_bytes());
}

}  // namespace cairn::detail
