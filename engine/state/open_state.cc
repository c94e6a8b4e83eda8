#include "engine/state/open_state.h"

#include <algorithm>
#include <array>

#include "formats/fail.h"
#include "formats/flink/stream_headers.h"
#include "formats/json_text.h"

namespace cairn::detail {
namespace {

using std::chrono::milliseconds;

void require(bool condition, const RawDescriptor& descriptor, std::string_view problem) {
  if (!condition) {
    fail(ErrorKind::misuse, "cannot open state {}: {}", quote(descriptor.name), problem);
  }
}

StateInfo checked_info(const RawDescriptor& descriptor, std::initializer_list<StateKind> kinds) {
  check_name("a state", descriptor.name);
  for (const RawType* each : {&descriptor.name_space, &descriptor.map_key, &descriptor.value}) {
    check_type("state " + quote(descriptor.name), each->type);
  }
  require(std::ranges::count(kinds, descriptor.kind) > 0, descriptor,
          "this function does not open its kind");
  const bool addressed = is_keyed(descriptor.kind) && descriptor.kind != StateKind::queue;
  require(addressed || (!descriptor.ttl && descriptor.name_space.type.kind == TypeKind::none),
          descriptor, "its kind has neither TTL nor namespaces");
  if (descriptor.kind == StateKind::list || descriptor.kind == StateKind::broadcast) {
    require(measure_of(descriptor.value) && measure_of(descriptor.map_key), descriptor,
            "its opaque types need a measure function or a fixed length");
  }
  StateInfo info{descriptor.name, descriptor.kind, descriptor.name_space.type,
                 descriptor.map_key.type, descriptor.value.type};
  if (descriptor.ttl) {
    require(descriptor.ttl->duration > milliseconds(0) &&
                descriptor.ttl->cleanup_delay.value_or(milliseconds(0)) >= milliseconds(0),
            descriptor, "its TTL must be positive, and its clean-up delay not negative");
    info.ttl = descriptor.ttl->duration;
  }
  return info;
}

bool has_opaque_part(const Type& type) {
  return type.kind == TypeKind::opaque || std::ranges::any_of(type.children, has_opaque_part);
}

/// Checks the requested types. They keep the stored state's definition in Flink, unless a host has
/// described them anew.
void adopt(const StateInfo& stored, StateInfo& requested) {
  const auto is_described_anew = [&](const Type StateInfo::* type) {
    return has_opaque_part(requested.*type) && requested.*type != stored.*type;
  };
  if (std::ranges::none_of(
          std::array{&StateInfo::namespace_type, &StateInfo::map_key_type, &StateInfo::value_type},
          is_described_anew)) {
    requested.flink_definition = stored.flink_definition;
  }
  if (!can_open_as(stored, requested)) {
    const bool look_alike = describe(stored) == describe(requested);
    fail(ErrorKind::incompatible,
         "cannot open state {}: stored as {}, requested as {}{}; use the stored type or a new name",
         quote(stored.name), describe(stored), describe(requested),
         look_alike ? " in which a field has another type" : "");
  }
}

void check_room(std::size_t states, const RawDescriptor& descriptor) {
  require(states < flink::kMaxStates, descriptor, "the operator has as many as a savepoint holds");
}

milliseconds cleanup_delay(const Ttl& ttl) {
  return ttl.cleanup_delay.value_or(
      std::clamp<milliseconds>(ttl.duration / 2, std::chrono::seconds(10), std::chrono::days(1)));
}

}  // namespace

KeyedStateData& open_keyed_state(BackendCore& core, const RawDescriptor& descriptor,
                                 std::initializer_list<StateKind> kinds) {
  Store& store = core.open_store();
  StateInfo info = checked_info(descriptor, kinds);
  auto state = std::ranges::find_if(
      core.keyed_states, [&](const KeyedStateData& each) { return each.info.name == info.name; });
  if (state == core.keyed_states.end()) {
    check_room(core.keyed_states.size(), descriptor);
    store.add_state(info);
    core.keyed_states.emplace_back(core.keyed_states.size(), info, core.key_type);
    state = std::prev(core.keyed_states.end());
  }
  adopt(state->info, info);
  state->info = std::move(info);
  state->measure_namespace = measure_of(descriptor.name_space);
  state->measure_value = measure_of(descriptor.value);
  state->ttl = descriptor.ttl_cleanup_only ? std::nullopt : descriptor.ttl;
  if (descriptor.ttl) {
    const Expiry expiry{descriptor.kind, descriptor.ttl->duration.count(), state->measure_value};
    state->expiry = expiry;
    store.expire(state->id, expiry, cleanup_delay(*descriptor.ttl));
  }
  return *state;
}

UnkeyedState& open_unkeyed_state(BackendCore& core, const RawDescriptor& descriptor,
                                 std::initializer_list<StateKind> kinds) {
  core.require_open();
  StateInfo info = checked_info(descriptor, kinds);
  auto state = std::ranges::find_if(
      core.unkeyed_states, [&](const UnkeyedState& each) { return each.info().name == info.name; });
  if (state == core.unkeyed_states.end()) {
    check_room(core.unkeyed_states.size(), descriptor);
    core.unkeyed_states.emplace_back(info);
    state = std::prev(core.unkeyed_states.end());
  }
  adopt(state->info(), info);
  state->open(std::move(info), measure_of(descriptor.map_key), measure_of(descriptor.value));
  return *state;
}

}  // namespace cairn::detail
