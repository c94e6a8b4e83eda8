#include "engine/table/records/index.h"

#include <array>
#include <limits>

namespace cairn::detail {
namespace {

/// A shard is rebuilt when its buckets have this many entries on average.
constexpr std::size_t kFullLanes = 7;

/// The address of an index's record only aligns its payload.
constexpr std::string_view kPadding = "    ";
constexpr std::size_t kPayloadOffset = Record::kHeaderBytes + kPadding.size();
static_assert(kPayloadOffset % alignof(Shard) == 0);

constexpr std::size_t kMostShards = std::numeric_limits<std::uint16_t>::max() - 1;

std::size_t bucket_bytes_for(std::size_t slot_capacity) {
  return Bucket::kHeaderBytes + (Bucket::kLanes * (IndexSlot::kHeaderBytes + slot_capacity));
}

std::size_t widest_in(const Shard& shard) {
  std::size_t widest = IndexSlot::kRecordBytes;
  // Mostly the first entry fills its slot, and then no other needs a look.
  for (std::uint32_t number = 0; number < shard.bucket_count && widest < shard.slot_capacity();
       ++number) {
    shard.for_each_in(
        number, [&](IndexSlot slot, Position /*at*/) { widest = std::max(widest, slot.size()); });
  }
  return widest;
}

}  // namespace

bool Index::admits_inline(std::uint32_t hash, std::size_t size, bool is_absent) {
  constexpr int kStepsPerByte = 3;
  const bool is_small = size <= table_.thresholds.inline_bytes;
  const int usual = subtable_.usual_size;
  const int own = static_cast<int>(is_small ? size : IndexSlot::kRecordBytes) * kStepsPerByte;
  // An absent value is often a step towards a present one, whose size is the one that counts.
  if (!is_absent || own > usual) {
    subtable_.usual_size =
        static_cast<std::uint8_t>(usual == 0 ? own : ((7 * usual) + own + 4) / 8);
  }
  if (!is_small) {
    return false;
  }
  return usual == 0 || own <= (usual * 3 / 2) + (8 * kStepsPerByte) ||
         (subtable_.shards != nullptr && size <= subtable_.shard_of(hash).slot_capacity());
}

Record* Index::record_of(const void* payload) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  return reinterpret_cast<Record*>(const_cast<char*>(static_cast<const char*>(payload)) -
                                   kPayloadOffset);
}

char* Index::allocate(std::size_t bytes) {
  Record* const record = table_.generations.create(state_, {0, kPadding}, Shape::index, bytes);
  record->set_generation(table_.generations.current());
  return record->data();
}

void Index::retire(const void* payload) { table_.generations.retire(state_, record_of(payload)); }

/// A large shard grows by only a quarter, since its free slots decide how much state fits.
std::size_t Index::bytes_for(std::size_t entries, std::size_t slot_capacity, Headroom headroom) {
  constexpr std::size_t kSmallShardBytes = std::size_t{32} << 10;
  const std::size_t bucket_bytes = bucket_bytes_for(slot_capacity);
  std::size_t spare = entries / 16;
  if (headroom == Headroom::usual) {
    spare = entries * bucket_bytes < kSmallShardBytes * kFullLanes ? entries / 2 : entries / 4;
  }
  const std::size_t buckets = ((entries + spare) / kFullLanes) + 1;
  return footprint_for(kPayloadOffset + (buckets * bucket_bytes)) - kPayloadOffset;
}

Shard Index::make_shard(std::size_t entries, std::size_t slot_capacity, Headroom headroom) {
  const std::size_t bytes = bytes_for(entries, slot_capacity, headroom);
  const std::size_t bucket_bytes = bucket_bytes_for(slot_capacity);
  const Shard shard{
      .buckets = allocate(bytes),
      .bucket_count = static_cast<std::uint32_t>(bytes / bucket_bytes),
      .bucket_bytes = static_cast<std::uint16_t>(bucket_bytes),
      .slot_bytes = static_cast<std::uint16_t>(IndexSlot::kHeaderBytes + slot_capacity),
      .room = static_cast<std::uint32_t>(bytes / bucket_bytes * kFullLanes),
      .made_in = table_.generations.current()};
  for (std::uint32_t number = 0; number < shard.bucket_count; ++number) {
    shard.bucket(number).clear();
  }
  return shard;
}

/// Gives the subtable a new row with room for so many shards, and with those that it has.
void Index::copy_row(std::size_t shard_count) {
  auto* const row = reinterpret_cast<Shard*>(allocate(shard_count * sizeof(Shard)));
  std::uninitialized_copy_n(subtable_.shards, subtable_.shard_count, row);
  if (const Shard* const old = std::exchange(subtable_.shards, row)) {
    retire(old);
  }
}

void Index::copy_shard(std::size_t number) {
  Shard& shard = subtable_.shards[number];
  const std::string_view old = record_of(shard.buckets)->payload();
  shard.buckets = allocate(old.size());
  shard.made_in = table_.generations.current();
  old.copy(shard.buckets, old.size());
  for (InlineChanges* changes = subtable_.changes; changes != nullptr; changes = changes->older) {
    changes->follow_copy(number, shard);
  }
  retire(old.data());
}

void Index::unshare(std::size_t shard_number) {
  if (table_.generations.is_pinned(subtable_.shards[shard_number].made_in)) {
    if (table_.generations.is_pinned(record_of(subtable_.shards)->generation)) {
      copy_row(subtable_.shard_count);
    }
    copy_shard(shard_number);
  }
}

void Index::leave_draining_slabs(std::size_t shard_number) {
  const auto is_draining = [](const void* payload) {
    return SlabHeap::is_draining(record_of(payload), record_of(payload)->footprint());
  };
  if (is_draining(subtable_.shards)) {
    copy_row(subtable_.shard_count);
  }
  if (is_draining(subtable_.shards[shard_number].buckets)) {
    copy_shard(shard_number);
  }
}

std::uint32_t Index::hash_in(IndexSlot slot) const {
  return slot.is_inline() ? table_.hash_of(slot.address()) : slot.hash();
}

/// Moves each entry to the first target, or to the second if its hash has `split_bit`. The first
/// target then replaces `from`.
void Index::move_entries(const Shard& from, std::span<InlineChanges::Target> targets,
                         std::uint32_t split_bit) {
  std::vector<InlineChanges::Move>& moves = table_.moves;
  moves.resize(std::max(moves.size(), from.bucket_count * Bucket::kLanes));
  from.for_each([&](IndexSlot slot, Position at) {
    const std::uint32_t hash = hash_in(slot);
    const std::uint8_t target = (hash & split_bit) != 0 ? 1 : 0;
    Shard& to = targets[target].shard;
    const Shard::Found added = to.add(hash);
    added.slot.assign(slot);
    if (from.bucket(at.bucket).is_referenced(at.lane)) {
      to.bucket(added.position.bucket).set_referenced(added.position.lane);
    }
    moves[(at.bucket * Bucket::kLanes) + at.lane] = {
        added.position.bucket, static_cast<std::uint8_t>(added.position.lane), target};
  });
  // A flush may be reading the old buckets, until the marks of its generation point to the new.
  for (InlineChanges* changes = subtable_.changes; changes != nullptr; changes = changes->older) {
    changes->follow_rebuild(targets.front().number, targets, moves);
  }
  retire(from.buckets);
  for (const InlineChanges::Target& target : targets) {
    new (&subtable_.shards[target.number]) Shard(target.shard);
  }
}

void Index::rebuild(Shard& shard, std::size_t least_capacity, Headroom headroom) {
  assert_unshared(shard);
  InlineChanges::Target target{
      subtable_.number_of(shard),
      make_shard(shard.count, std::max(least_capacity, widest_in(shard)), headroom)};
  move_entries(shard, {&target, 1}, /*split_bit=*/0);
}

/// Linear hashing splits the shards in turn, each by the next higher bit of the hash.
void Index::split_next() {
  const std::size_t count = subtable_.shard_count;
  const auto bit = static_cast<std::uint32_t>(std::bit_floor(count));
  copy_row(count + 1);
  const Shard& split = subtable_.shards[count - bit];
  std::size_t upper = 0;
  split.for_each([&](IndexSlot slot, Position /*at*/) { upper += (hash_in(slot) & bit) / bit; });
  const std::size_t widest = widest_in(split);
  std::array<InlineChanges::Target, 2> halves{
      {{count - bit, make_shard(split.count - upper, widest, Headroom::usual)},
       {count, make_shard(upper, widest, Headroom::usual)}}};
  move_entries(split, halves, bit);
  ++subtable_.shard_count;
}

Shard& Index::make_room(std::uint32_t hash, std::size_t size) {
  if (subtable_.shards == nullptr) {
    const Shard first = make_shard(0, std::max(size, IndexSlot::kRecordBytes), Headroom::usual);
    copy_row(1);
    subtable_.shard_count = 1;
    return *new (subtable_.shards) Shard(first);
  }
  while (subtable_.shard_count < kMostShards &&
         subtable_.count > subtable_.all_shards().size() * table_.thresholds.entries_per_shard) {
    split_next();
  }
  Shard& shard = subtable_.shard_of(hash);
  if (shard.room == 0 || size > shard.slot_capacity()) {
    rebuild(shard, size, Headroom::usual);
  }
  return shard;
}

Index::Place Index::widen(const Place& place, std::size_t size) {
  if (size <= place.shard->slot_capacity()) {
    return place;
  }
  rebuild(*place.shard, size, Headroom::usual);
  const InlineChanges::Move& move =
      table_.moves[(place.position.bucket * Bucket::kLanes) + place.position.lane];
  const Position at{move.bucket, move.lane};
  return {place.shard->slot(at), at, place.shard};
}

void Index::shrink_to_fit(Shard& shard, bool tightly) {
  if (subtable_.count == 0 && subtable_.changes == nullptr) {
    for (const Shard& each : subtable_.all_shards()) {
      retire(each.buckets);
    }
    retire(std::exchange(subtable_.shards, nullptr));
    subtable_.shard_count = 0;
  } else if (bytes_for(shard.count, widest_in(shard), Headroom::little) <
             record_of(shard.buckets)->payload().size() / 8 * (tightly ? 7 : 4)) {
    rebuild(shard, 0, Headroom::little);
  }
}

}  // namespace cairn::detail
