#include "formats/base/checksum.h"

#include <isa-l/crc.h>
#include <xxhash.h>

#include <bit>
#include <new>

namespace cairn::detail {

std::uint64_t checksum_of(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

std::uint32_t masked_crc32c(std::string_view plain) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): crc32_iscsi only reads the bytes.
  auto* bytes = reinterpret_cast<unsigned char*>(const_cast<char*>(plain.data()));
  return std::rotr(~crc32_iscsi(bytes, static_cast<int>(plain.size()), ~0U), 15) + 0xA282EAD8U;
}

Checksum::Checksum() : state_(XXH3_createState()) {
  if (state_ == nullptr) {
    throw std::bad_alloc();
  }
  XXH3_64bits_reset(state_.get());
}

void Checksum::add(std::string_view bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

std::uint64_t Checksum::value() const { return XXH3_64bits_digest(state_.get()); }

void Checksum::Free::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

}  // namespace cairn::detail
