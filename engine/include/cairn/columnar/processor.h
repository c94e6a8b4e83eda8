#pragma once

#include <arrow/record_batch.h>

#include <functional>
#include <memory>
#include <string>
#include <typeinfo>

#include "cairn/backend.h"

namespace cairn::columnar {

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Schema = std::shared_ptr<arrow::Schema>;
using Forward = std::function<void(const Batch&)>;

/// What a partition gives to one processor. It outlives the processor.
class Context {
 public:
  /// The node's keyed state and timers in this partition. They are restored, checkpointed and
  /// rolled back with it. The first call must come from Processor::open, and sets the key type.
  template <Hashable K>
  Backend<K>& backend() {
    if (backend_ == nullptr) {
      backend_ = std::make_shared<Backend<K>>(take_options());
      key_type_ = &typeid(K);
    }
    require_key_type(typeid(K));
    return static_cast<Backend<K>&>(*backend_);
  }

  /// The same for keys as bytes. A processor uses only one of the two.
  RawBackend& raw_backend(const RawType& key_type);

  [[nodiscard]] std::int32_t partition() const { return partition_; }

  /// For Counters::late_rows.
  void count_late_rows(std::uint64_t rows) { late_rows_ += rows; }

 private:
  friend class Partition;

  Context(std::int32_t partition, BackendOptions options)
      : partition_(partition), options_(std::move(options)) {}

  BackendOptions take_options();
  void require_key_type(const std::type_info& type) const;

  std::int32_t partition_;
  std::optional<BackendOptions> options_;  // until `open` has returned
  std::shared_ptr<RawBackend> backend_;
  const std::type_info* key_type_ = nullptr;
  std::uint64_t late_rows_ = 0;
};

/// One node of a topology in one partition, used by one thread at a time. It keeps its state in
/// Context::backend, or in itself with `snapshot` and `restore`, or both.
class Processor {
 public:
  virtual ~Processor() = default;

  /// Called once, before anything else.
  virtual void open(Context& /*context*/) {}

  /// Takes a batch with at least one row from the parent of that index, and forwards any number.
  /// Throwing rolls the partition back. It must then be able to take the same rows in smaller
  /// batches, since that is how a runner finds the bad one.
  virtual void process(const Batch& batch, std::size_t parent, const Forward& forward) = 0;

  /// Its state outside the backend; empty means none yet. It is taken before every batch, so keep
  /// it small.
  [[nodiscard]] virtual std::string snapshot() const { return {}; }

  /// Replaces that state. It must take empty bytes, and fail on those it does not understand.
  virtual void restore(std::string_view bytes);

  /// Forwards all that it holds, for Partition::scan. It changes nothing.
  virtual void scan(const Forward& /*forward*/) {}
};

/// What a node does.
struct Operator {
  /// Called once for each partition.
  std::function<std::unique_ptr<Processor>()> make = {};

  /// Of what it forwards. By default, that of its first parent.
  Schema schema = {};

  /// In words, what its state depends on. A restore is refused if this has changed.
  std::string definition = {};
};

}  // namespace cairn::columnar
