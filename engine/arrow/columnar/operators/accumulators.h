#pragma once

#include "cairn/columnar/topology.h"
#include "engine/arrow/columnar/batches.h"

namespace cairn::columnar::detail {

/// Computes one aggregate of a group-by in two steps. `aggregate_batch` aggregates a batch by
/// group, in memory. `merge` then combines a group's result with the group's stored value. So the
/// backend is touched once for each group, and not once for each row.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  [[nodiscard]] virtual Type stored_type() const = 0;

  /// Starts a batch, in which row i belongs to group `ids[i]`. `input` must stay alive until the
  /// last `merge` of the batch.
  virtual void aggregate_batch(const arrow::Array& input, std::span<const std::uint32_t> ids,
                               std::size_t groups) = 0;

  /// Writes a group's new stored value. `stored` reads the old value, and is null for a new group.
  virtual void merge(std::size_t group, ByteReader* stored, ByteWriter& out) const = 0;

  /// Reads two stored values, and writes the one that stands for the rows of both.
  virtual void combine(ByteReader& earlier, ByteReader& later, ByteWriter& out) const = 0;

  // A magnitude is the share of its range that a result takes, so above 1 the result overflows. It
  // is 0 for an aggregate that cannot overflow.

  /// The largest magnitude of a group in the batch.
  [[nodiscard]] virtual double magnitude_of_batch() const { return 0; }

  /// Reads a stored value, and returns its magnitude.
  virtual double read_magnitude(ByteReader& stored) const = 0;

  /// Reads a stored value, and appends the result that it stands for.
  virtual void append_result(ByteReader& stored, arrow::ArrayBuilder& builder) const = 0;

  Field result;  ///< The aggregate's column in the output.
};

std::string_view to_string(Aggregate::Function function);

/// The name of the aggregate's column in the output.
std::string result_name(const Aggregate& aggregate);

/// Fails with `misuse` if the function does not take that type. `count` ignores the input.
std::unique_ptr<Accumulator> make_accumulator(const Aggregate& aggregate,
                                              const arrow::Field& input);

}  // namespace cairn::columnar::detail
