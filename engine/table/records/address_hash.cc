#include "engine/table/records/address_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "engine/support/unique_id.h"
#include "formats/base/checksum.h"

namespace cairn::detail {

AddressHash::AddressHash() : seed_(checksum_of(unique_id())) {}

std::uint32_t AddressHash::of_any(std::string_view address) const {
  return static_cast<std::uint32_t>(XXH3_64bits_withSeed(address.data(), address.size(), seed_));
}

}  // namespace cairn::detail
