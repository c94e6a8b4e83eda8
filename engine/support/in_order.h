#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace cairn::detail {

using Emit = std::function<void(std::string chunk)>;

/// How many threads long work should use.
std::size_t worker_count();

/// Tasks that run in parallel, and whose output is taken in their order.
struct OrderedTasks {
  std::size_t count = 0;
  std::function<void(std::size_t task, const Emit&)> produce;  ///< On any thread.
  std::function<void(std::string_view chunk)> take = {};       ///< On the caller's, as is the next.
  std::function<void(std::size_t task)> finish = [](std::size_t /*task*/) {};
};

/// Output that waits for its turn is bounded. The first failure, in the order of the tasks, stops
/// the others and is thrown. With one thread, everything runs on the caller's.
void run_in_order(const OrderedTasks& tasks, std::size_t threads);

}  // namespace cairn::detail
