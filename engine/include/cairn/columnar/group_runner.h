#pragma once

#include <map>

#include "cairn/columnar/records.h"
#include "cairn/columnar/state_store.h"

namespace cairn::columnar {

/// librdkafka's settings by name, for consumers and producers alike. Cairn logs none of them.
using KafkaSettings = std::map<std::string, std::string>;

/// Ties a source or a sink to a topic. A source may have several, and a topic too.
struct TopicBinding {
  std::string node = {};
  std::string topic = {};
  std::shared_ptr<const RecordCodec> codec = json_codec();
};

/// What to do when a partition has offsets or state, but no committed offset names a checkpoint:
/// the offsets have expired or were reset, or another program has used the group.
enum class OnUnnamedState : std::uint8_t {
  fail,
  use_last_committed,  ///< Go on from the store. The output of one commit may be repeated.
  start_empty,         ///< Go on from the group's offsets, or from the start, without state.
};

struct GroupOptions {
  std::string brokers = {};
  std::string group = {};
  std::shared_ptr<StateStore> store = {};

  /// Partition N of the topology reads partition N of every topic, so they need equally many, and
  /// related records must have the same number.
  std::vector<TopicBinding> sources = {};
  std::vector<TopicBinding> sinks = {};
  std::string dead_letter_topic = {};

  /// Any, but for those on which exactly-once rests: they are refused with `misuse`.
  KafkaSettings settings = {};

  /// How long to wait for a broker at the start.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  OnUnnamedState on_unnamed_state = OnUnnamedState::fail;

  /// Stop once all its partitions have been read to their ends.
  bool stop_at_end = false;

  /// Gets the partitions that it has, after the last commit of a clean stop.
  std::function<void(std::span<Partition* const>)> on_stop = {};
};

/// Runs a topology as a member of a consumer group, on the calling thread, until it is told to
/// stop. Each commit is one transaction of the output and the offsets, which name the checkpoints
/// that they belong to.
///
/// When a transaction fails or it is fenced, it joins the group anew and goes on from what is
/// committed. It gives up after five such failures in a row. A checkpoint that an offset names and
/// the store lacks is `not_found`.
Counters run_group(const Topology& topology, const GroupOptions& options,
                   const RunOptions& run = {});

}  // namespace cairn::columnar
