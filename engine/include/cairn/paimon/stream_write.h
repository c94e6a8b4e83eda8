#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "cairn/paimon/table.h"

namespace cairn::paimon {

namespace detail {
class TableCommitter;
class TableWriter;
}  // namespace detail

/// Numbers the commits of one commit user. It must rise.
using CommitIdentifier = std::int64_t;

/// Lists files that are written but not yet visible. It is plain bytes, to store or to send.
struct CommitMessage {
  bool operator==(const CommitMessage&) const = default;

  std::string bytes;
};

using CommitMessages = std::vector<CommitMessage>;

/// In a primary-key table, the newest row of a key counts: it is put, or removes the key.
enum class RowKind : std::uint8_t { insert, update_before, update_after, remove };

/// A batch may have an integer column of this name, with the RowKind of each row.
inline constexpr std::string_view kRowKindColumn = "__kind";

struct WriterOptions {
  /// Rows wait in memory up to this size, and then become files. Writing those takes up to three
  /// times as much. From 1 KiB to 1 GiB.
  std::size_t buffer_bytes = std::size_t{64} << 20;
};

/// Turns batches into data files. Used by one thread at a time. Destroying it deletes what it has
/// not prepared.
class Writer {
 public:
  Writer(Writer&& other) noexcept;
  Writer& operator=(Writer&& other) noexcept;
  ~Writer();

  /// Columns are found by name, and converted to the table's type of the same family if no value
  /// changes. Others whose names start with `__` are ignored. To remove rows, the columns that
  /// cannot be null are enough.
  ///
  /// Other columns or types are `incompatible`, and a value that does not fit is `bad_input`: both
  /// name the column, and take no row of the batch. After an `io` error the writer is `failed`.
  void write(const Batch& batch, RowKind kind = RowKind::insert);

  /// Makes the rows since the last call durable. Nothing is visible until the messages are
  /// committed. There are none if there were no rows.
  [[nodiscard]] CommitMessages prepare_commit(CommitIdentifier identifier);

 private:
  friend class StreamWriteBuilder;
  explicit Writer(std::unique_ptr<detail::TableWriter> writer);

  std::unique_ptr<detail::TableWriter> writer_;
};

/// Makes the files of all writers of one commit user visible. It starts over when another
/// application commits first. Used by one thread at a time.
class Committer {
 public:
  Committer(Committer&& other) noexcept;
  Committer& operator=(Committer&& other) noexcept;
  ~Committer();

  /// Adds one durable snapshot, also without messages. Fails with `misuse` unless the identifier is
  /// above the user's last, and the messages were prepared for it or for one between the two. After
  /// an `io` error the commit may have happened; `filter_and_commit` settles that.
  void commit(CommitIdentifier identifier, std::span<const CommitMessage> messages);

  /// For recovery: commits, in order, those whose identifier is above the user's last, and returns
  /// how many. It commits none, and fails, if a file is gone (`not_found`), or if expired snapshots
  /// hide whether one was committed (`in_doubt`).
  std::size_t filter_and_commit(const std::map<CommitIdentifier, CommitMessages>& commits);

  /// Deletes the files of messages that will never be committed. It deletes nothing, and fails, if
  /// some were committed (`misuse`) or may have been (`in_doubt`).
  void abort(std::span<const CommitMessage> messages);

 private:
  friend class StreamWriteBuilder;
  explicit Committer(std::unique_ptr<detail::TableCommitter> committer);

  std::unique_ptr<detail::TableCommitter> committer_;
};

/// Spreads rows over several writers as Paimon does, so that each bucket has one. Thread-safe.
class WriteSelector {
 public:
  /// The writer of each row, from 0.
  [[nodiscard]] std::vector<std::uint32_t> select(const Batch& batch, std::uint32_t writers) const;

  /// The rows of each writer, in their order.
  [[nodiscard]] std::vector<Batch> split(const Batch& batch, std::uint32_t writers) const;

 private:
  friend class StreamWriteBuilder;
  explicit WriteSelector(Table table) : table_(std::move(table)) {}

  Table table_;
};

/// Makes the writers and the committer of one application. Its const functions are thread-safe.
class StreamWriteBuilder {
 public:
  /// With a random commit user, which has to be stored for recovery.
  explicit StreamWriteBuilder(Table table);

  /// Each application needs its own, and a new one if its identifiers start over.
  [[nodiscard]] StreamWriteBuilder with_commit_user(std::string commit_user) const;

  [[nodiscard]] const std::string& commit_user() const { return commit_user_; }
  [[nodiscard]] const std::string& table_name() const { return table_.name(); }
  [[nodiscard]] const Schema& row_type() const { return table_.definition().row_type; }

  /// Nullopt for an append table without buckets, where any writer may take any row.
  [[nodiscard]] std::optional<WriteSelector> new_write_selector() const;

  /// After a restart, recover before the first `write`, so that new rows count as newer.
  [[nodiscard]] Writer new_writer(const WriterOptions& options = {}) const;
  [[nodiscard]] Committer new_committer() const;

 private:
  Table table_;
  std::string commit_user_;
};

}  // namespace cairn::paimon
