#pragma once

#include <memory>
#include <span>

#include "cairn/raw_backend.h"
#include "engine/arrow/columnar/operators/accumulators.h"
#include "engine/arrow/columnar/operators/keys.h"
#include "engine/arrow/columnar/operators/partial_groups.h"

namespace cairn::columnar::detail {

/// Updates the stored values of a group-by in bulk, where batches have so many groups that nearly
/// every row would be a read and a write at a random place. Deferring has the contracts of the
/// functions that share its names.
///
/// A sum that overflows must be blamed on its row, which a deferred update could not do. So updates
/// are deferred only while no sum can overflow: while the largest stored sum and all that has been
/// added since would fit together.
class DeferredUpdates {
 public:
  using Accumulators = std::span<const std::unique_ptr<Accumulator>>;
  using VisitValue = std::function<void(std::string_view)>;

  /// The first three arguments must outlive this object.
  DeferredUpdates(RawBackend& backend, Accumulators accumulators, Keys& keys, RawValueState state,
                  std::function<void(const VisitValue&)> for_each_stored, std::size_t most_bytes)
      : backend_(backend),
        accumulators_(accumulators),
        keys_(keys),
        state_(std::move(state)),
        for_each_stored_(std::move(for_each_stored)),
        most_bytes_(most_bytes) {}

  /// Takes the batch that the accumulators have aggregated. If it returns false, the stored values
  /// are up to date, and the caller has to add the batch to them.
  bool take(const Groups& groups);

  void keep_batches();
  void roll_back();
  void catch_up();

 private:
  enum class Mode : std::uint8_t { not_yet, deferring, never_again };

  bool add_partials(const Groups& groups);
  [[nodiscard]] double magnitude_of(std::string_view value) const;
  void write_partials();
  void update(std::span<const PartialGroups::Partial> of_one_key);

  RawBackend& backend_;
  const Accumulators accumulators_;
  Keys& keys_;
  const RawValueState state_;
  const std::function<void(const VisitValue&)> for_each_stored_;
  const std::size_t most_bytes_;

  Mode mode_ = Mode::not_yet;
  std::uint64_t scattered_updates_ = 0;  // those that were not deferred, though it would have paid
  double most_magnitude_ = 0;            // of any stored sum, if all partial results were added
  PartialGroups partials_;
  bool are_partials_written_ = false;  // in the current batch, which may yet be rolled back
  ByteWriter value_;
  ByteWriter combined_;
};

}  // namespace cairn::columnar::detail
