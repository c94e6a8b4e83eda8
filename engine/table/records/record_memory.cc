#include "engine/table/records/record_memory.h"

#include <new>

#include "engine/support/assert.h"
#include "engine/table/records/page_directory.h"

namespace cairn::detail {
namespace {

std::size_t list_footprint_for(std::size_t size) {
  return footprint_for(sizeof(ListBuffer) + size + (size / 8));
}

}  // namespace

void* RecordMemory::reallocate(StateAccount& account, void* block, std::size_t before,
                               std::size_t after) {
  if (before == 0) {
    block = heap_.allocate(after);
  } else if (after == 0) {
    heap_.free(std::exchange(block, nullptr), before);
  } else {
    block = heap_.resize(block, before, after);
  }
  // The unsigned difference wraps around if the size shrinks, and the sums still come out right.
  used_bytes_ += after - before;
  account.bytes += after - before;
  return block;
}

Record* RecordMemory::create(StateId state, const Address& address, Shape shape, std::size_t size) {
  const std::size_t footprint = Record::footprint_of(address.bytes.size() + size, /*grows=*/false);
  if (shape != Shape::index) {
    note_entry(footprint, footprint);
  }
  auto* record = new (reallocate(account_of(state), nullptr, 0, footprint)) Record{};
  record->group = address.group & 0x7FFFU;
  record->set_shape(shape);
  record->address_size = static_cast<std::uint32_t>(address.bytes.size());
  record->size = static_cast<std::uint32_t>(size);
  copy_bytes(address.bytes, record->address_data());
  return record;
}

Record* RecordMemory::resize(StateId state, Record* record, std::size_t size) {
  const std::size_t before = record->footprint();
  const bool grows = record->grows || (size > record->size && record->size > 0);
  const std::size_t after = Record::footprint_of(record->address_size + size, grows);
  if (after != before) {
    note_entry(after, after);
    record = static_cast<Record*>(reallocate(account_of(state), record, before, after));
  }
  record->grows = grows;
  record->size = static_cast<std::uint32_t>(size);
  return record;
}

Record* RecordMemory::relocate(Record* record) {
  return static_cast<Record*>(heap_.resize(record, record->footprint(), record->footprint()));
}

void RecordMemory::free(StateId state, Record* record) {
  CAIRN_ASSERT(record_bytes_of(state) >= record->footprint(), "a record is freed once");
  StateAccount& account = account_of(state);
  if (PageDirectory* directory = PageDirectory::of(record)) {
    OverheadAllocator<PageDirectory>(account).dispose(directory);
  } else if (ListBuffer* buffer = record->list_buffer()) {
    if (--buffer->references == 0) {
      reallocate(account, buffer, buffer->footprint(), 0);
    }
  }
  reallocate(account, record, record->footprint(), 0);
}

ListBuffer* RecordMemory::create_list_buffer(StateId state, std::size_t size) {
  const std::size_t footprint = list_footprint_for(size);
  return new (reallocate(account_of(state), nullptr, 0, footprint))
      ListBuffer{0, static_cast<std::uint32_t>(footprint - sizeof(ListBuffer))};
}

ListBuffer* RecordMemory::grow_list_buffer(StateId state, ListBuffer* buffer, std::size_t size) {
  CAIRN_ASSERT(buffer->references == 1, "a buffer that several records share never moves");
  const std::size_t footprint = list_footprint_for(size);
  buffer = static_cast<ListBuffer*>(
      reallocate(account_of(state), buffer, buffer->footprint(), footprint));
  buffer->capacity = static_cast<std::uint32_t>(footprint - sizeof(ListBuffer));
  return buffer;
}

void* RecordMemory::allocate_overhead(StateAccount& account, std::size_t bytes) {
  const std::size_t footprint = footprint_for(bytes);
  void* const block = reallocate(account, nullptr, 0, footprint);
  overhead_bytes_ += footprint;
  account.overhead_bytes += footprint;
  return block;
}

void RecordMemory::free_overhead(StateAccount& account, void* block, std::size_t bytes) {
  const std::size_t footprint = footprint_for(bytes);
  reallocate(account, block, footprint, 0);
  overhead_bytes_ -= footprint;
  account.overhead_bytes -= footprint;
}

}  // namespace cairn::detail
