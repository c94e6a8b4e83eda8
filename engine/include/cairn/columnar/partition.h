#pragma once

#include <span>

#include "cairn/checkpoints.h"
#include "cairn/columnar/topology.h"

namespace cairn::columnar {

struct PartitionOptions {
  // For the backend of each node that has one; BackendOptions explains them. All share the budget.
  BackendKind kind = BackendKind::rocksdb;
  std::filesystem::path work_dir = {};
  MemoryBudget memory = {};

  /// The nodes that may be new, gone, or defined differently than in the restored snapshot. One
  /// that is starts without state.
  std::vector<std::string> allow_changed = {};
};

struct Input {
  std::string source;
  Batch batch;
};

/// Takes a batch that has reached a sink.
using Emit = std::function<void(const std::string& sink, const Batch& batch)>;

/// One instance of every node of a topology. Destroying it releases them. It is used by one thread
/// at a time.
class Partition {
 public:
  /// Restores all nodes, or fails. That is `incompatible` if their names, parents or definitions
  /// are not those of the snapshot.
  explicit Partition(Topology topology, std::int32_t number = 0,
                     const std::optional<Snapshot>& restore_from = {},
                     const PartitionOptions& options = {});
  Partition(const Partition&) = delete;
  Partition& operator=(const Partition&) = delete;
  ~Partition();

  /// Runs the batches through all nodes, and then emits the results. If anything throws, `emit`
  /// too, the state is again what it was before the call. If even that fails, so does every later
  /// call, with `failed`.
  void process(std::span<const Input> inputs, const Emit& emit);
  void process(const Input& input, const Emit& emit) { process({&input, 1}, emit); }

  /// All that a node holds, such as every group of a group-by.
  void scan(std::string_view node, const Forward& take);

  /// Makes the cut of every node, each as an operator of its name, and returns at once.
  void add_to(const Checkpoint& checkpoint);

  /// The same state, to read, to restore or to write a savepoint from.
  [[nodiscard]] Snapshot snapshot();

  /// For the operator state of whoever drives the partition, such as its reading position. It is
  /// stored with the nodes, as the operator `__partition`, but is not rolled back.
  [[nodiscard]] Backend<std::int32_t>& host_backend() { return host_; }

  [[nodiscard]] std::int32_t number() const { return number_; }

  /// How many rows its nodes have dropped as late since it was opened.
  [[nodiscard]] std::uint64_t late_rows() const;

 private:
  struct Instance;

  void open_nodes(const std::optional<Snapshot>& restore_from, const PartitionOptions& options);
  void run(const Topology::Step& step, Instance& instance);
  void roll_back();
  void end_batch();
  void require_healthy() const;

  /// Stores the nodes' bytes in the host's backend, and returns all backends.
  std::vector<RawBackend*> prepare_cut();

  const Topology topology_;
  const std::int32_t number_;
  Backend<std::int32_t> host_;
  std::vector<std::unique_ptr<Instance>> instances_;  // by step
  bool failed_ = false;
};

}  // namespace cairn::columnar
