#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/raw_state.h"
#include "engine/table/entry_batch.h"
#include "formats/base/key_start.h"

namespace cairn::detail {

/// The smallest few elements of each key group of a queue, with the groups in a binary heap by
/// their smallest element, the *head*. Most pops thus need no read of the store. The search for a
/// group's next elements starts at its head, and so never passes what was taken out before.
///
/// What the functions return is valid until the next change.
class QueueHeads {
 public:
  explicit QueueHeads(KeyGroupRange groups) : first_(groups.first), by_group_(groups.size()) {}

  [[nodiscard]] std::optional<RawQueueElement> smallest() const {
    return heap_.empty() ? std::nullopt
                         : std::optional(RawQueueElement{heap_[0].front->head(), heap_[0].group});
  }
  [[nodiscard]] std::optional<std::string_view> of(KeyGroup group) const {
    const Front* const front = by_group_[group - first_].get();
    return front != nullptr ? std::optional(front->head()) : std::nullopt;
  }

  /// How many elements of one group are worth reading at once.
  [[nodiscard]] std::size_t batch_size() const;

  /// Says that the keys in `batch` are the smallest of a group, or with none that it is empty.
  void set(KeyGroup group, EntryBatch& batch);
  void set_empty(KeyGroup group);

  void note_added(RawQueueElement element);

  /// Whether the element is a head whose successor is unknown. Its removal needs `set`.
  [[nodiscard]] bool is_last_known(RawQueueElement element) const;

  /// The element must not be `is_last_known`.
  void note_removed(RawQueueElement element);

 private:
  /// The smallest elements of a group that is not empty, each after its length.
  struct Front {
    [[nodiscard]] std::string_view at(std::size_t offset) const {
      return ByteReader(bytes.view().substr(offset)).read_blob();
    }
    [[nodiscard]] std::size_t after(std::size_t offset) const {
      return offset + sizeof(std::uint32_t) + at(offset).size();
    }
    [[nodiscard]] std::string_view head() const { return at(first); }

    void clear();
    void append(std::string_view element);

    /// Forgets the elements from `element` on, if the queue's having it or not, as `is_there` says,
    /// contradicts them. It must be larger than the head.
    void correct_for(std::string_view element, bool is_there);

    ByteWriter bytes;
    std::size_t first = 0;  // the offsets of the first and the last element
    std::size_t last = 0;
    std::size_t position = 0;  // in the heap
  };

  struct HeapEntry {
    bool operator<(const HeapEntry& other) const;

    KeyStart start;
    Front* front;
    KeyGroup group;
  };

  /// The group's front, cleared. `note_new_head` must follow once it has elements.
  Front& restart(KeyGroup group);
  void note_new_head(Front& front);
  void sift(std::size_t position);

  const KeyGroup first_;
  std::vector<std::unique_ptr<Front>> by_group_;  // null for an empty group
  std::vector<HeapEntry> heap_;
};

}  // namespace cairn::detail
