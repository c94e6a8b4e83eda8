#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace cairn::detail {

/// Tells AddressSanitizer, in a build that has it, whether a use of this memory is an error.
inline void set_poisoned([[maybe_unused]] const void* memory, [[maybe_unused]] std::size_t bytes,
                         [[maybe_unused]] bool poisoned) {
#if defined(__SANITIZE_ADDRESS__)
  (poisoned ? __asan_poison_memory_region : __asan_unpoison_memory_region)(memory, bytes);
#endif
}

}  // namespace cairn::detail
