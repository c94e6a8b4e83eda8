#pragma once

#include <cstddef>
#include <memory>

namespace cairn {

namespace detail {
struct Access;
class Budget;
}  // namespace detail

/// A limit on the memory for keyed state and timers. It covers cached state, writes that wait for
/// their flush, the sorting in a restore, and what RocksDB needs. Backends that are given copies of
/// one budget share it, and a busy backend takes memory from idle backends. Any thread may use a
/// budget.
class MemoryBudget {
 public:
  static constexpr std::size_t kDefaultBytes = std::size_t{256} << 20;

  /// Any limit works, but RocksDB always gets at least 2 MiB.
  explicit MemoryBudget(std::size_t limit_bytes);
  MemoryBudget() : MemoryBudget(kDefaultBytes) {}

  [[nodiscard]] std::size_t limit_bytes() const;
  [[nodiscard]] std::size_t used_bytes() const;

 private:
  friend struct detail::Access;

  [[nodiscard]] const std::shared_ptr<detail::Budget>& data() const { return budget_; }

  std::shared_ptr<detail::Budget> budget_;
};

}  // namespace cairn
