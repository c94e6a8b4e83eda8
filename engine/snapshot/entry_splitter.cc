#include "engine/snapshot/entry_splitter.h"

#include "cairn/priority_queue.h"

namespace cairn::detail {

const Type& namespace_type_of(const StateInfo& state) {
  if (state.kind != StateKind::queue) {
    return state.namespace_type;
  }
  return state.value_type.kind == TypeKind::timer ? state.value_type.children[1] : state.value_type;
}

EntrySplitter::EntrySplitter(const OperatorInfo& op, const StateInfo& state)
    : kind_(state.kind),
      stamped_(state.ttl.has_value()),
      prefix_(op.partitioning.max_parallelism()),
      layout_(op.key_type, state.namespace_type),
      measure_key_(measure_of(op.key_type)),
      measure_namespace_(measure_of(namespace_type_of(state))),
      measure_value_(measure_of(state.value_type)) {
  if (kind_ == StateKind::queue && state.value_type.kind != TypeKind::timer) {
    measure_key_ = {};  // only the host knows where the key is
  }
}

EntrySplitter::Key EntrySplitter::split_key(std::string_view key) const {
  if (kind_ != StateKind::queue) {
    return {layout_.split(without_prefix(key), measure_key_, measure_namespace_)};
  }
  ByteReader in(without_prefix(key));
  const Timestamp time = flip_sign(in.read<Timestamp>());
  return {{in.read_bytes(measure_key_(in.rest())), in.rest(), {}}, time};
}

void EntrySplitter::for_each_value(std::string_view stored,
                                   const std::function<void(Value)>& visit) const {
  const auto visit_stamped = [&](std::string_view bytes) {
    ByteReader in(bytes);
    const auto stamp = stamped_ ? std::optional(in.read<Timestamp>()) : std::nullopt;
    visit({in.rest(), stamp});
  };
  if (kind_ == StateKind::list) {
    for_each_element(stored, stamped_, measure_value_, visit_stamped);
  } else if (kind_ == StateKind::queue ||
             (kind_ == StateKind::map && !stored.starts_with(kNotNull))) {
    visit({});
  } else {
    visit_stamped(stored.substr(kind_ == StateKind::map ? 1 : 0));
  }
}

void EntrySplitter::append_value(const Value& value, std::string& stored) const {
  if (kind_ == StateKind::map) {
    stored += value.bytes ? kNotNull : kNull;
  } else if (!stored.empty()) {
    stored += kListSeparator;
  }
  if (value.stamp) {
    stored += encode(*value.stamp);
  }
  stored += value.bytes.value_or("");
}

}  // namespace cairn::detail
