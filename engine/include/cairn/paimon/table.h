#pragma once

#include <arrow/type_fwd.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cairn/error.h"
#include "cairn/storage.h"

namespace cairn::paimon {

namespace detail {
struct OpenTable;
}

class StreamWriteBuilder;

using Batch = std::shared_ptr<arrow::RecordBatch>;
using Schema = std::shared_ptr<arrow::Schema>;

struct TableDefinition {
  Schema row_type = {};

  /// Empty for an append table. Otherwise it has all partition keys and at least one more column,
  /// and those columns become NOT NULL.
  std::vector<std::string> primary_key = {};
  std::vector<std::string> partition_keys = {};  ///< Of text, integers or dates.

  /// Paimon's table options. With a primary key, `bucket` is 1 by default.
  std::map<std::string, std::string> options = {};
  std::string comment = {};
};

/// A Paimon table in a directory, with the schema that it had when it was opened. Copies are cheap,
/// and any thread may use them.
class Table {
 public:
  /// Fails with `not_found` if there is no table, and with `incompatible`, naming the option or the
  /// column, if Cairn cannot write it correctly.
  static Table open(const Location& directory);

  /// Fails with `misuse` if there is a table already, or Cairn could not write this one.
  static Table create(const Location& directory, const TableDefinition& definition);

  /// Several processes may call it at once. A table that is there keeps its own definition.
  static Table open_or_create(const Location& directory, const TableDefinition& definition);

  /// `database.table` in a warehouse, and elsewhere the directory's name.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const TableDefinition& definition() const;

  [[nodiscard]] StreamWriteBuilder new_stream_write_builder() const;

  // For Cairn's own use.
  [[nodiscard]] const std::shared_ptr<const detail::OpenTable>& data() const { return data_; }

 private:
  explicit Table(std::shared_ptr<const detail::OpenTable> data) : data_(std::move(data)) {}

  std::shared_ptr<const detail::OpenTable> data_;
};

}  // namespace cairn::paimon
