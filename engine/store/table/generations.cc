#include "engine/store/table/generations.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

namespace cairn::detail {
namespace {

/// A place in its generation's list, and in the array that the flush sorts.
constexpr std::size_t kFlushBytesPerRecord = 32;

constexpr std::uint64_t kGenerationMask = (std::uint64_t{1} << 44) - 1;

Record* allocate(Record* old, std::size_t footprint) {
  void* memory = std::realloc(old, footprint - Record::kAllocatorBytes);
  if (memory == nullptr || reinterpret_cast<std::uintptr_t>(memory) >> Record::kPointerBits != 0) {
    throw std::bad_alloc();
  }
  return static_cast<Record*>(memory);
}

}  // namespace

Generations::~Generations() {
  for (const Books& books : frozen_) {
    std::ranges::for_each(books.replaced, destroy);
  }
}

Record* Generations::create(const Address& address, Shape shape, std::size_t size) {
  const std::size_t footprint = Record::footprint_of(address.bytes.size() + size);
  auto* record = new (allocate(nullptr, footprint)) Record{};
  record->group = address.group & 0x7FFFU;
  record->set_shape(shape);
  record->address_size = static_cast<std::uint32_t>(address.bytes.size());
  record->size = static_cast<std::uint32_t>(size);
  address.bytes.copy(record->address_data(), address.bytes.size());
  used_bytes_ += footprint;
  return record;
}

Record* Generations::reallocate(StateId state, Record* record, std::size_t size) {
  const std::size_t before = record->footprint();
  const std::size_t after = Record::footprint_of(record->address_size + size);
  if (after != before) {
    record = allocate(record, after);
    used_bytes_ += after - before;
    if (is_dirty(*record)) {
      books_.bytes += after - before;
      current_.written[state][record->dirty_position] = record;
    }
  }
  record->size = static_cast<std::uint32_t>(size);
  return record;
}

Record* Generations::enlist(StateId state, Record* record, std::size_t size) {
  if (state >= current_.written.size()) {
    current_.written.resize(state + 1);
  }
  std::vector<Record*>& written = current_.written[state];
  if (written.size() == written.capacity()) {
    written.reserve(1 + (written.size() * 3 / 2));  // first, so that a failure changes nothing
  }
  if (is_clean(*record)) {
    record = resize(state, record, size);
  } else {
    Record* copy =
        create({static_cast<KeyGroup>(record->group), 0, record->address()}, record->shape(), size);
    record->payload().copy(copy->data(), size);
    drop(state, std::exchange(record, copy));
  }
  record->generation = current_.number & kGenerationMask;
  record->fresh = false;
  record->noted = false;
  record->dirty_position = static_cast<std::uint32_t>(written.size());
  written.push_back(record);
  books_.bytes += record->footprint();
  change_flush_bytes(0, kFlushBytesPerRecord);
  return record;
}

void Generations::make_clean(StateId state, Record* record) {
  std::vector<Record*>& written = current_.written[state];
  written.back()->dirty_position = record->dirty_position;
  written[record->dirty_position] = written.back();
  written.pop_back();
  record->generation = 0;
  books_.bytes -= record->footprint();
  change_flush_bytes(kFlushBytesPerRecord, 0);
}

void Generations::drop(StateId state, Record* record) {
  if (is_frozen(*record)) {
    frozen_[record->generation - released_ - 1].replaced.push_back(record);
    return;
  }
  if (is_dirty(*record)) {
    make_clean(state, record);
  }
  free_record(record);
}

void Generations::destroy(Record* record) { std::free(record); }

void Generations::note_emptied(StateId state, Record& dirty, std::uint32_t hash) {
  if (!dirty.noted) {
    books_.emptied.push_back({state, static_cast<KeyGroup>(dirty.group), hash});
    dirty.noted = true;
    change_flush_bytes(0, sizeof(Emptied));
  }
}

std::shared_ptr<const Generation> Generations::freeze() {
  auto generation = std::make_shared<Generation>();
  frozen_.emplace_back();
  *generation = std::exchange(current_, {.number = current_.number + 1});
  frozen_bytes_ += books_.bytes;
  frozen_.back() = std::exchange(books_, {});
  return generation;
}

std::vector<Generations::Emptied> Generations::release_oldest() {
  Books books = std::move(frozen_.front());
  frozen_.pop_front();
  ++released_;
  frozen_bytes_ -= books.bytes;
  used_bytes_ -= books.flush_bytes;
  for (Record* record : books.replaced) {
    free_record(record);
  }
  return std::move(books.emptied);
}

void Generations::change_flush_bytes(std::size_t before, std::size_t after) {
  books_.flush_bytes += after - before;
  books_.bytes += after - before;
  used_bytes_ += after - before;
}

void Generations::free_record(Record* record) {
  used_bytes_ -= record->footprint();
  destroy(record);
}

}  // namespace cairn::detail
