#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cairn/type.h"

namespace cairn::detail {

/// Whether every field number that both versions of a message use has the same type in both.
/// True also if either has no descriptor, since only the name is known then.
bool shared_fields_agree(const Type& stored, const Type& requested);

/// A message type rebuilt from its stored descriptor. Used by one thread at a time.
class ProtobufSchema {
 public:
  explicit ProtobufSchema(const Type& type);
  ~ProtobufSchema();

  /// The message in protobuf's JSON form, or nullopt without a descriptor or if it does not parse.
  [[nodiscard]] std::optional<std::string> to_json(std::string_view message) const;

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace cairn::detail
