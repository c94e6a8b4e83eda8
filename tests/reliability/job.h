#pragma once

#include <cairn/cairn.h>

#include <deque>

namespace cairn::test {

/// An operator whose input follows from its position alone, and which uses values, lists, maps and
/// timers. It stores that position, so the right contents of any of its snapshots are known.
class Job {
 public:
  /// Opens all subtasks of `options.parallelism`.
  explicit Job(BackendOptions options);

  /// Takes input up to a position. After an error it can be called again.
  void advance_to(std::int64_t position);
  void advance(std::int64_t events) { advance_to(position_ + events); }
  [[nodiscard]] std::int64_t position() const { return position_; }

  /// Throws std::logic_error unless the state is exactly that of the position.
  void check();

  /// The backends, ready for a cut.
  std::vector<RawBackend*> backends();
  Checkpoint cut(Checkpoints& checkpoints);
  void close();

 private:
  struct Subtask {
    explicit Subtask(const BackendOptions& options) : backend(options) {}

    Backend<std::int64_t> backend;
    ValueState<std::int64_t> sum = backend.state(ValueDescriptor<std::int64_t>{"sum"});
    ListState<std::int64_t> list = backend.state(ListDescriptor<std::int64_t>{"list"});
    MapState<std::int64_t, std::string> map =
        backend.state(MapDescriptor<std::int64_t, std::string>{"map"});
    PriorityQueue<std::int64_t> timers = backend.queue(QueueDescriptor<NoNamespace>{"timers"});
    OperatorList<std::int64_t> position =
        backend.operator_state(UnionDescriptor<std::int64_t>{"position"});
  };

  void take_event();
  Subtask& select(std::int64_t key);

  std::deque<Subtask> subtasks_;
  std::int64_t position_ = 0;
};

/// Restores a snapshot of a Job, checks it, and returns its position.
std::int64_t checked_position(BackendOptions options, const Snapshot& snapshot);

/// Every kind of backend, set so that a small job flushes and takes new bases.
std::vector<std::pair<std::string, BackendOptions>> job_backends();

}  // namespace cairn::test
