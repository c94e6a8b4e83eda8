#pragma once

#include <span>

#include "cairn/columnar/run_options.h"

namespace cairn::columnar {

/// The schema followed by the columns that describe a Kafka record. A source may have any of them,
/// and a sink uses those that it gets, but for the partition and the offset.
///
///     __key        binary
///     __timestamp  int64, in milliseconds
///     __partition  int32
///     __offset     int64
///     __headers    list<struct<key: binary, value: binary>>
///     __tombstone  bool: the record has no value, and the other columns are null
Schema with_metadata(const Schema& payload);

/// Turns the values of records into rows, and back. Metadata is not its concern. What it throws is
/// held against the records. Any thread may call it.
class RecordCodec {
 public:
  virtual ~RecordCodec() = default;

  struct Decoded {
    Batch rows;
    std::vector<std::int64_t> counts = {};  ///< The rows of each value. Empty means one each.
  };
  [[nodiscard]] virtual Decoded decode(std::span<const std::string_view> values,
                                       const Schema& schema) const = 0;

  /// Calls `take` with each value in order, and the number of rows in it.
  using Take = std::function<void(std::string value, std::int64_t rows)>;
  virtual void encode(const Batch& rows, const Take& take) const = 0;

  /// Whether a value may hold several rows. `encode` then gets rows of equal metadata only.
  [[nodiscard]] virtual bool packs_rows() const { return false; }
};

/// A JSON object for each row, read as the rows of a file are. Bytes are hex.
std::shared_ptr<const RecordCodec> json_codec(const TextOptions& options = {});

/// An Arrow IPC stream of rows in each value. It writes at most 900 KiB to one.
std::shared_ptr<const RecordCodec> arrow_codec();

/// The value as it is, in the one column, which is binary. With it records pass through undecoded.
std::shared_ptr<const RecordCodec> bytes_codec();

}  // namespace cairn::columnar
