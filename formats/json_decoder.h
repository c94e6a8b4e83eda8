#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cairn/bytes.h"
#include "cairn/type.h"

namespace cairn::detail {

class ProtobufSchema;

/// Turns encoded values into JSON, guided by their stored type. Used by one thread at a time.
class JsonDecoder {
 public:
  explicit JsonDecoder(const Type& type);

  /// Decodes one value and appends it. Returns false if a part of it is known only to its own
  /// program (a custom or opaque type); `in` and `out` are then somewhere in the middle.
  bool decode(ByteReader& in, std::string& out) const;

 private:
  bool decode_nullable(ByteReader& in, std::string& out) const;
  bool decode_fields(ByteReader& in, std::string& out) const;
  bool decode_collection(ByteReader& in, std::string& out) const;

  TypeKind kind_;
  std::vector<JsonDecoder> children_;
  std::vector<std::string> field_names_;
  std::shared_ptr<ProtobufSchema> schema_;
};

}  // namespace cairn::detail
