#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

struct XXH3_state_s;

namespace cairn::detail {

/// Returns the checksum that all of Cairn's own formats use: XXH3, 64 bits, seed 0.
std::uint64_t checksum_of(std::string_view bytes);

/// Returns CRC-32C in the masked form that Snappy's frames and RocksDB's blocks store.
std::uint32_t masked_crc32c(std::string_view plain);

/// Computes `checksum_of` over bytes that arrive in pieces. Used by one thread at a time.
class Checksum {
 public:
  Checksum();

  void add(std::string_view bytes);
  [[nodiscard]] std::uint64_t value() const;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };
  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace cairn::detail
