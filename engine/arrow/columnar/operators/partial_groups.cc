#include "engine/arrow/columnar/operators/partial_groups.h"

#include <algorithm>
#include <atomic>

#include "formats/base/key_start.h"

namespace cairn::columnar::detail {
namespace {

std::atomic<std::size_t>& all_kept_bytes() {
  static std::atomic<std::size_t> bytes = 0;
  return bytes;
}

std::string_view read_part(ByteReader& in) { return in.read_bytes(in.read_varint()); }

/// Decides most comparisons without a look at the buffer.
struct SortedPartial {
  bool operator<(const SortedPartial& other) const {
    if (start != other.start) {
      return start < other.start;
    }
    ByteReader own(rest);
    ByteReader others(other.rest);
    const int order = read_part(own).compare(read_part(others));
    return order != 0 ? order < 0 : rest.size() > other.rest.size();
  }

  cairn::detail::KeyStart start;
  std::string_view rest;  ///< The buffer from this partial result on.
};

}  // namespace

void PartialGroups::add(RawKey key, std::string_view value) {
  if (key.group >= by_key_group_.size()) {
    by_key_group_.resize(key.group + 1U);
  }
  ByteWriter& bytes = by_key_group_[key.group].bytes;
  for (const std::string_view part : {key.bytes, value}) {
    bytes.write_varint(static_cast<std::uint32_t>(part.size()));
    bytes.write_bytes(part);
  }
}

void PartialGroups::keep() {
  for (Buffer& buffer : by_key_group_) {
    all_kept_bytes() += buffer.bytes.size() - std::exchange(buffer.kept, buffer.bytes.size());
  }
}

void PartialGroups::roll_back() {
  for (Buffer& buffer : by_key_group_) {
    buffer.bytes.truncate(buffer.kept);
  }
}

void PartialGroups::for_each_key_group(
    const std::function<void(std::span<const Partial>)>& visit) const {
  std::vector<SortedPartial> sorted;
  std::vector<Partial> partials;
  for (KeyGroup group = 0; group < by_key_group_.size(); ++group) {
    sorted.clear();
    for (ByteReader in(by_key_group_[group].bytes.view()); !in.rest().empty();) {
      const std::string_view rest = in.rest();
      sorted.push_back({cairn::detail::KeyStart(read_part(in)), rest});
      read_part(in);
    }
    std::ranges::sort(sorted, std::less());
    partials.clear();
    for (const SortedPartial& each : sorted) {
      ByteReader in(each.rest);
      partials.push_back({{read_part(in), group}, read_part(in)});
    }
    visit(partials);
  }
}

void PartialGroups::clear() {
  for (const Buffer& buffer : by_key_group_) {
    all_kept_bytes() -= buffer.kept;
  }
  by_key_group_.clear();
}

std::size_t PartialGroups::bytes_in_process() { return all_kept_bytes(); }

}  // namespace cairn::columnar::detail
