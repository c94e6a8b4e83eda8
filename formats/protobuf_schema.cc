#include "formats/protobuf_schema.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>

#include <set>

#include "cairn/protobuf_codec.h"

namespace cairn::detail {
namespace {

namespace pb = google::protobuf;

/// Adds a file after those it imports, which is the order in which a pool can build them.
void add_file(const pb::FileDescriptor& file, std::set<const pb::FileDescriptor*>& added,
              pb::FileDescriptorSet& files) {
  if (!added.insert(&file).second) {
    return;
  }
  for (int i = 0; i < file.dependency_count(); ++i) {
    add_file(*file.dependency(i), added, files);
  }
  file.CopyTo(files.add_file());
}

const pb::Descriptor* rebuild(const Type& type, pb::DescriptorPool& pool) {
  pb::FileDescriptorSet files;
  if (!files.ParseFromString(type.description)) {
    return nullptr;
  }
  for (const pb::FileDescriptorProto& file : files.file()) {
    pool.BuildFile(file);
  }
  return pool.FindMessageTypeByName(type.name);
}

using MessagePairs = std::set<std::pair<const pb::Descriptor*, const pb::Descriptor*>>;

bool fields_agree(const pb::Descriptor& a, const pb::Descriptor& b, MessagePairs& seen) {
  if (!seen.emplace(&a, &b).second) {
    return true;
  }
  for (int i = 0; i < a.field_count(); ++i) {
    const pb::FieldDescriptor& field = *a.field(i);
    const pb::FieldDescriptor* other = b.FindFieldByNumber(field.number());
    if (other == nullptr) {
      continue;
    }
    if (field.type() != other->type() || field.is_repeated() != other->is_repeated() ||
        (field.message_type() != nullptr &&
         !fields_agree(*field.message_type(), *other->message_type(), seen))) {
      return false;
    }
  }
  return true;
}

}  // namespace

Type protobuf_type(const std::string& full_name) {
  pb::FileDescriptorSet files;
  if (const auto* message =
          pb::DescriptorPool::generated_pool()->FindMessageTypeByName(full_name)) {
    std::set<const pb::FileDescriptor*> added;
    add_file(*message->file(), added, files);
  }
  return {.kind = TypeKind::protobuf, .name = full_name, .description = files.SerializeAsString()};
}

bool shared_fields_agree(const Type& stored, const Type& requested) {
  if (stored.description == requested.description) {
    return true;
  }
  pb::DescriptorPool stored_pool;
  pb::DescriptorPool requested_pool;
  const pb::Descriptor* a = rebuild(stored, stored_pool);
  const pb::Descriptor* b = rebuild(requested, requested_pool);
  MessagePairs seen;
  return a == nullptr || b == nullptr || fields_agree(*a, *b, seen);
}

struct ProtobufSchema::Pool {
  pb::DescriptorPool descriptors;
  pb::DynamicMessageFactory factory;
  std::unique_ptr<pb::Message> message;
};

ProtobufSchema::ProtobufSchema(const Type& type) : pool_(std::make_unique<Pool>()) {
  if (const pb::Descriptor* descriptor = rebuild(type, pool_->descriptors)) {
    pool_->message.reset(pool_->factory.GetPrototype(descriptor)->New());
  }
}

ProtobufSchema::~ProtobufSchema() = default;

std::optional<std::string> ProtobufSchema::to_json(std::string_view message) const {
  pb::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  std::string json;
  if (pool_->message == nullptr ||
      !pool_->message->ParsePartialFromArray(message.data(), static_cast<int>(message.size())) ||
      !pool_->message->IsInitialized() ||
      !pb::util::MessageToJsonString(*pool_->message, &json, options).ok()) {
    return std::nullopt;
  }
  return json;
}

}  // namespace cairn::detail
