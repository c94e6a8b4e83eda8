#pragma once

#include <initializer_list>

#include "engine/state/backend_core.h"

// Gets or creates a backend's states. `kinds` are those that the caller has a handle for.

namespace cairn::detail {

KeyedStateData& open_keyed_state(BackendCore& core, const RawDescriptor& descriptor,
                                 std::initializer_list<StateKind> kinds);

UnkeyedState& open_unkeyed_state(BackendCore& core, const RawDescriptor& descriptor,
                                 std::initializer_list<StateKind> kinds);

}  // namespace cairn::detail
