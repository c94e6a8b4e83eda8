#include "engine/arrow/columnar/deferring.h"
#include "engine/arrow/columnar/operators/accumulators.h"
#include "engine/arrow/columnar/operators/deferred_updates.h"
#include "engine/arrow/columnar/operators/keys.h"
#include "engine/arrow/columnar/operators/operators.h"
#include "engine/arrow/columnar/operators/stream_time.h"
#include "formats/base/quote.h"
#include "formats/cairn/entry_layout.h"

namespace cairn::columnar::detail {
namespace {

constexpr auto kGroupsState = "groups";

Fields key_fields(const arrow::Schema& input, const GroupBy& group_by) {
  Fields fields;
  for (const std::string& key : group_by.keys) {
    fields.push_back(input.field(index_of_column(input, key))->WithNullable(true));
  }
  if (group_by.window) {
    fields.push_back(arrow::field("window_start", arrow::int64()));
  }
  if (fields.empty() || group_by.aggregates.empty()) {
    fail(ErrorKind::misuse, "a group-by needs a key or a window, and an aggregate");
  }
  return fields;
}

/// Keeps one value for each group, which holds the stored values of all aggregates in order. A
/// group's key is its key columns, followed by the start of its window if there is one.
///
/// For each batch it groups the rows, aggregates each group in memory, updates each group's stored
/// value once, and forwards the groups whose value has changed. If nobody reads those, it may
/// leave the updates to DeferredUpdates.
class GroupByProcessor final : public Processor, public Deferring {
 public:
  GroupByProcessor(const arrow::Schema& input, const GroupBy& group_by)
      : window_(group_by.window), keys_(key_fields(input, group_by)) {
    Fields fields = keys_.codec().fields();
    definition_ = "group by " + describe(fields);
    for (const std::string& key : group_by.keys) {
      key_columns_.push_back(index_of_column(input, key));
    }
    if (window_) {
      time_column_ = index_of_times(input, window_->time, window_->retention);
      if (window_->size.count() < 1) {
        fail(ErrorKind::misuse, "a window lasts at least a millisecond");
      }
      fields.push_back(arrow::field("window_end", arrow::int64()));
      definition_ += fmt::format(" of {} ms over {}", window_->size.count(), quote(window_->time));
    }
    for (const Aggregate& aggregate : group_by.aggregates) {
      const bool counts = aggregate.function == Aggregate::Function::count;
      // A count reads no column, so any column will do.
      const int column = counts ? 0 : index_of_column(input, aggregate.column);
      const arrow::Field& field = *input.field(column);
      inputs_.push_back(column);
      accumulators_.push_back(make_accumulator(aggregate, field));
      results_.push_back(accumulators_.back()->result);
      definition_ += fmt::format("; {} = {}({})", quote(results_.back()->name()),
                                 to_string(aggregate.function), counts ? "" : describe(field));
    }
    fields.insert(fields.end(), results_.begin(), results_.end());
    schema_ = schema_of(std::move(fields));
  }

  [[nodiscard]] const Schema& schema() const { return schema_; }
  [[nodiscard]] const std::string& definition() const { return definition_; }

  void open(Context& context) override {
    context_ = &context;
    backend_ = &context.raw_backend({keys_.codec().type()});
    std::vector<std::string> names;
    std::vector<Type> types;
    for (const auto& accumulator : accumulators_) {
      names.push_back(accumulator->result->name());
      types.push_back(accumulator->stored_type());
    }
    groups_ = backend_->raw_value_state({.name = kGroupsState, .value = {struct_of(names, types)}});
    if (window_ && window_->retention.duration) {
      deadlines_.emplace(*backend_, "deadlines", keys_.codec().type());
    }
  }

  void process(const Batch& batch, std::size_t /*parent*/, const Forward& forward) override {
    Columns columns = batch->columns();
    const Column starts = window_ ? assign_windows(*batch, columns) : nullptr;
    if (columns.front()->length() > 0) {
      Columns keys;
      for (const int index : key_columns_) {
        keys.push_back(columns[static_cast<std::size_t>(index)]);
      }
      if (window_) {
        keys.push_back(starts);
      }
      const Groups groups = keys_.group(keys);
      for (std::size_t i = 0; i < accumulators_.size(); ++i) {
        accumulators_[i]->aggregate_batch(*columns[static_cast<std::size_t>(inputs_[i])],
                                          groups.ids(), static_cast<std::size_t>(groups.count()));
      }
      if (!deferred_ || !deferred_->take(groups)) {
        update(groups, forward);
      }
    }
    if (deadlines_) {
      deadlines_->expire(time_.horizon(window_->retention), *groups_);
    }
  }

  [[nodiscard]] std::string snapshot() const override { return store_times({&time_, 1}); }
  void restore(std::string_view bytes) override {
    restore_times(bytes, {&time_, 1});
    if (deferred_) {
      deferred_->roll_back();
    }
  }

  void allow_deferring(std::size_t most_bytes) override {
    // A window that expires must have its deadline from its first row on.
    if (!deadlines_) {
      const auto for_each_value = [this](const DeferredUpdates::VisitValue& visit) {
        for_each_stored([&](std::string_view /*key*/, std::string_view value) { visit(value); });
      };
      deferred_.emplace(*backend_, accumulators_, keys_, *groups_, for_each_value, most_bytes);
    }
  }

  void keep_batches() override {
    if (deferred_) {
      deferred_->keep_batches();
    }
  }

  void catch_up() override {
    if (deferred_) {
      deferred_->catch_up();
    }
  }

  void scan(const Forward& forward) override {
    Builders keys = make_builders(keys_.codec().fields());
    Builders results = make_builders(results_);
    const auto flush = [&] {
      Columns columns;
      finish_into(keys, columns);
      forward(make_output(std::move(columns), results));
    };
    for_each_stored([&](std::string_view stored_key, std::string_view value) {
      ByteReader key(stored_key);
      keys_.codec().read(key, keys);
      append_results(value, results);
      if (keys.front()->length() == kBatchRows) {
        flush();
      }
    });
    flush();
  }

 private:
  /// Calls `visit(key, value)` for each stored group.
  void for_each_stored(const std::function<void(std::string_view, std::string_view)>& visit) const {
    const Snapshot snapshot = backend_->snapshot();
    const OperatorInfo& op = snapshot.info().operators.front();
    const auto state = static_cast<std::size_t>(
        std::ranges::find(op.states, kGroupsState, &StateInfo::name) - op.states.begin());
    const GroupPrefix prefix(op.partitioning.max_parallelism());
    for (KeyGroup group = 0; group < op.partitioning.max_parallelism(); ++group) {
      for (const auto entries = snapshot.read(op.id, group, state);
           const auto entry = entries->next();) {
        visit(entry->key.substr(prefix.size()), entry->value);
      }
    }
  }

  /// Removes the late rows from `columns`, and returns the window's start for each row that stays.
  Column assign_windows(const arrow::RecordBatch& batch, Columns& columns) {
    const std::int64_t size = window_->size.count();
    const Column times = times_in(batch, time_column_);
    std::vector<std::int64_t> starts;
    std::vector<std::int64_t> kept;
    for (std::int64_t row = 0; const std::int64_t time : values_of<std::int64_t>(*times)) {
      const Int128 start = Int128{floor_divide(time, size)} * size;
      if (start < std::numeric_limits<std::int64_t>::min() ||
          start + size > std::numeric_limits<std::int64_t>::max()) {
        fail(ErrorKind::bad_input, "the window of the time {} does not fit in 64 bits", time);
      }
      time_.advance(time, window_->retention);
      if (start + size >= time_.horizon(window_->retention)) {
        starts.push_back(static_cast<std::int64_t>(start));
        kept.push_back(row);
      }
      ++row;
    }
    if (std::ssize(kept) < batch.num_rows()) {
      context_->count_late_rows(static_cast<std::size_t>(batch.num_rows()) - kept.size());
      columns = take(columns, kept);
    }
    return column_of(starts);
  }

  void update(const Groups& groups, const Forward& forward) {
    Builders results = make_builders(results_);
    std::vector<std::int64_t> changed;
    for (std::int64_t group = 0; group < groups.count();) {
      const std::span<const RawKey> keys = keys_.encode(groups.keys, group);
      groups_->prefetch(keys);
      for (const RawKey key : keys) {
        if (update_group(groups, static_cast<std::size_t>(group), key)) {
          append_results(value_.view(), results);
          changed.push_back(group);
        }
        ++group;
      }
    }
    const bool all_changed = std::ssize(changed) == groups.count();
    forward(make_output(all_changed ? groups.keys : take(groups.keys, changed), results));
  }

  /// Merges the batch into one group. Leaves the group's new stored value in `value_`, and returns
  /// whether that differs from the old value.
  bool update_group(const Groups& groups, std::size_t group, RawKey key) {
    backend_->set_current_key(key);
    const std::optional<std::string_view> stored = groups_->get();
    ByteReader in(stored.value_or(""));
    value_.clear();
    for (const auto& accumulator : accumulators_) {
      accumulator->merge(group, stored ? &in : nullptr, value_);
    }
    if (stored == value_.view()) {
      return false;
    }
    groups_->put(value_.view());
    if (deadlines_ && !stored) {
      const std::int64_t window_start = values_of<std::int64_t>(*groups.keys.back())[group];
      deadlines_->add(window_start + window_->size.count(), key);
    }
    return true;
  }

  void append_results(std::string_view stored, const Builders& results) const {
    ByteReader in(stored);
    for (std::size_t i = 0; i < accumulators_.size(); ++i) {
      accumulators_[i]->append_result(in, *results[i]);
    }
  }

  Batch make_output(Columns keys, Builders& results) const {
    if (window_) {
      const auto starts = values_of<std::int64_t>(*keys.back());
      std::vector<std::int64_t> ends(starts.size());
      std::ranges::transform(starts, ends.begin(),
                             [&](std::int64_t start) { return start + window_->size.count(); });
      keys.push_back(column_of(ends));
    }
    finish_into(results, keys);
    return make_batch(schema_, std::move(keys));
  }

  const std::optional<TumblingWindow> window_;
  Keys keys_;
  std::vector<int> key_columns_;
  int time_column_ = 0;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  std::vector<int> inputs_;  // the input column of each accumulator
  Fields results_;
  Schema schema_;
  std::string definition_;

  Context* context_ = nullptr;
  RawBackend* backend_ = nullptr;
  std::optional<RawValueState> groups_;
  std::optional<Deadlines> deadlines_;
  std::optional<DeferredUpdates> deferred_;
  StreamTime time_;
  ByteWriter value_;
};

}  // namespace

Operator group_by_operator(const Schema& input, const GroupBy& group_by) {
  const GroupByProcessor checked(*input, group_by);
  // Groups that were stored without a retention have no deadlines, and would never expire. So the
  // definition says whether there is a retention. Its duration may change between runs.
  const bool expires = group_by.window && group_by.window->retention.duration;
  return {[=] { return std::make_unique<GroupByProcessor>(*input, group_by); }, checked.schema(),
          checked.definition() + (expires ? "; expiring" : "")};
}

}  // namespace cairn::columnar::detail
