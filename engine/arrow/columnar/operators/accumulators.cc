#include "engine/arrow/columnar/operators/accumulators.h"

#include "engine/arrow/columnar/operators/cells.h"

namespace cairn::columnar::detail {
namespace {

using Function = Aggregate::Function;
using Ids = std::span<const std::uint32_t>;

/// Calls `take(group, value)` for each row that is not null.
template <typename Cells>
void for_each_value(const arrow::Array& input, Ids ids, const auto& take) {
  const auto& column = static_cast<const typename Cells::Array&>(input);
  const bool has_nulls = column.null_count() > 0;
  for (std::int64_t row = 0; const std::uint32_t group : ids) {
    if (!has_nulls || column.IsValid(row)) {
      take(group, Cells::at(column, row));
    }
    ++row;
  }
}

/// Appends the result of an accumulator whose stored value is the result itself, as an optional.
template <typename Cells>
void append_optional(const Cells& cells, ByteReader& stored, arrow::ArrayBuilder& builder) {
  if (read_presence(stored)) {
    cells.append(cells.decode(stored), static_cast<typename Cells::Builder&>(builder));
  } else {
    ok(builder.AppendNull());
  }
}

class Count final : public Accumulator {
 public:
  [[nodiscard]] Type stored_type() const override { return Codec<std::int64_t>::type(); }

  void aggregate_batch(const arrow::Array& /*input*/, Ids ids, std::size_t groups) override {
    counts_.assign(groups, 0);
    for (const std::uint32_t group : ids) {
      ++counts_[group];
    }
  }

  void merge(std::size_t group, ByteReader* stored, ByteWriter& out) const override {
    out.write(counts_[group] + (stored != nullptr ? stored->read<std::int64_t>() : 0));
  }

  void combine(ByteReader& earlier, ByteReader& later, ByteWriter& out) const override {
    out.write(earlier.read<std::int64_t>() + later.read<std::int64_t>());
  }

  double read_magnitude(ByteReader& stored) const override {
    stored.read<std::int64_t>();
    return 0;
  }

  void append_result(ByteReader& stored, arrow::ArrayBuilder& builder) const override {
    ok(static_cast<arrow::Int64Builder&>(builder).Append(stored.read<std::int64_t>()));
  }

 private:
  std::vector<std::int64_t> counts_;
};

/// The exact sum of integers or decimals, which is stored in the cells `Totals`. A sum that does
/// not fit those cells is `bad_input`.
template <typename Cells, typename Totals>
class ExactSum final : public Accumulator {
 public:
  explicit ExactSum(Totals totals) : totals_(totals) {}

  [[nodiscard]] Type stored_type() const override { return optional_of(totals_.type()); }

  void aggregate_batch(const arrow::Array& input, Ids ids, std::size_t groups) override {
    sums_.assign(groups, 0);
    has_value_.assign(groups, input.null_count() == 0 ? 1 : 0);
    for_each_value<Cells>(input, ids,
                          [&](std::uint32_t group, auto value) { add(sums_[group], value); });
    if (input.null_count() > 0) {
      for_each_value<Cells>(input, ids,
                            [&](std::uint32_t group, auto /*value*/) { has_value_[group] = 1; });
    }
  }

  void merge(std::size_t group, ByteReader* stored, ByteWriter& out) const override {
    write_total(sums_[group], has_value_[group] != 0, stored, out);
  }

  void combine(ByteReader& earlier, ByteReader& later, ByteWriter& out) const override {
    const std::optional<Int128> sum = read(later);
    write_total(sum.value_or(0), sum.has_value(), &earlier, out);
  }

  [[nodiscard]] double magnitude_of_batch() const override {
    const auto [lowest, highest] = std::ranges::minmax(sums_);
    return std::max(magnitude_of(lowest), magnitude_of(highest));
  }

  double read_magnitude(ByteReader& stored) const override {
    return magnitude_of(read(stored).value_or(0));
  }

  void append_result(ByteReader& stored, arrow::ArrayBuilder& builder) const override {
    append_optional(totals_, stored, builder);
  }

 private:
  std::optional<Int128> read(ByteReader& stored) const {
    if (!read_presence(stored)) {
      return std::nullopt;
    }
    Int128 sum = 0;
    add(sum, totals_.decode(stored));
    return sum;
  }

  void write_total(Int128 sum, bool has_value, ByteReader* stored, ByteWriter& out) const {
    if (stored != nullptr && read_presence(*stored)) {
      add(sum, totals_.decode(*stored));
      has_value = true;
    }
    write_presence(has_value, out);
    if (!has_value) {
      return;
    }
    if constexpr (std::same_as<Totals, DecimalCells>) {
      require(to_decimal(sum).FitsInPrecision(arrow::Decimal128Type::kMaxPrecision));
      totals_.encode(to_decimal(sum), out);
    } else {
      const auto narrow = static_cast<typename Totals::Array::value_type>(sum);
      require(narrow == sum);
      totals_.encode(narrow, out);
    }
  }

  static double magnitude_of(Int128 sum) {
    return std::abs(static_cast<double>(sum)) /
           (std::same_as<Totals, DecimalCells> ? 1e38 : 0x1p63);
  }

  static void add(Int128& sum, std::integral auto value) { sum += value; }
  void add(Int128& sum, const arrow::Decimal128& value) const {
    require(!__builtin_add_overflow(sum, to_int128(value), &sum));
  }

  void require(bool fits) const {
    if (!fits) [[unlikely]] {
      fail(ErrorKind::bad_input, "a sum is too large for {}", describe(*result));
    }
  }

  const Totals totals_;
  std::vector<Int128> sums_;
  std::vector<std::uint8_t> has_value_;
};

struct Tally {
  Number sum;
  std::int64_t count = 0;
  CAIRN_STRICT_STRUCT(sum, count)
};

/// The sum of floats or Numbers, or the average of any numeric type.
template <typename Cells>
class RealSum final : public Accumulator {
 public:
  RealSum(Cells cells, bool average) : cells_(cells), average_(average) {}

  [[nodiscard]] Type stored_type() const override {
    return average_ ? Codec<Tally>::type() : Codec<std::optional<Number>>::type();
  }

  void aggregate_batch(const arrow::Array& input, Ids ids, std::size_t groups) override {
    tallies_.assign(groups, {});
    for_each_value<Cells>(input, ids, [&](std::uint32_t group, auto value) {
      tallies_[group].sum += number_of(value);
      ++tallies_[group].count;
    });
  }

  void merge(std::size_t group, ByteReader* stored, ByteWriter& out) const override {
    write_total(tallies_[group], stored, out);
  }

  void combine(ByteReader& earlier, ByteReader& later, ByteWriter& out) const override {
    write_total(read(later), &earlier, out);
  }

  double read_magnitude(ByteReader& stored) const override {
    read(stored);
    return 0;
  }

  void append_result(ByteReader& stored, arrow::ArrayBuilder& builder) const override {
    const Tally tally = read(stored);
    if (tally.count == 0) {
      ok(builder.AppendNull());
    } else if (std::same_as<Cells, NumberCells> && !average_) {
      append_number(tally.sum, static_cast<arrow::FixedSizeBinaryBuilder&>(builder));
    } else {
      const Number quotient = tally.sum.divided_by(static_cast<double>(tally.count));
      ok(static_cast<arrow::DoubleBuilder&>(builder).Append(quotient.value));
    }
  }

 private:
  void write_total(const Tally& added, ByteReader* stored, ByteWriter& out) const {
    Tally tally = stored != nullptr ? read(*stored) : Tally();
    tally.sum += added.sum;
    tally.count += added.count;
    if (average_) {
      Codec<Tally>::encode(tally, out);
      return;
    }
    write_presence(tally.count > 0, out);
    if (tally.count > 0) {
      Codec<Number>::encode(tally.sum, out);
    }
  }

  /// A stored sum has no count. It gets the count 1, so that `append_result` can divide in either
  /// case.
  Tally read(ByteReader& stored) const {
    if (average_) {
      return Codec<Tally>::decode(stored);
    }
    return read_presence(stored) ? Tally{Codec<Number>::decode(stored), 1} : Tally();
  }

  template <typename Value>
  [[nodiscard]] Number number_of(Value value) const {
    if constexpr (std::same_as<Value, Number>) {
      return value;
    } else if constexpr (std::same_as<Value, arrow::Decimal128>) {
      return Number::of(to_int128(value), cells_.scale);
    } else if constexpr (std::floating_point<Value>) {
      return Number::of(double{value});
    } else {
      return Number::of(
          std::conditional_t<std::same_as<Value, std::uint64_t>, Int128, std::int64_t>{value});
    }
  }

  const Cells cells_;
  const bool average_;
  std::vector<Tally> tallies_;
};

/// The order of `min` and `max`. Text is compared by its bytes, and NaN is above every number.
template <typename Value>
bool is_below(const Value& a, const Value& b) {
  if constexpr (std::same_as<Value, Number>) {
    return a.value == b.value ? a.rest < b.rest : is_below(a.value, b.value);
  } else if constexpr (std::floating_point<Value>) {
    return a < b || (std::isnan(b) && !std::isnan(a));
  } else {
    return a < b;
  }
}

/// The minimum or the maximum.
template <typename Cells>
class Extreme final : public Accumulator {
 public:
  Extreme(Cells cells, bool is_minimum) : cells_(cells), is_minimum_(is_minimum) {}

  [[nodiscard]] Type stored_type() const override { return optional_of(cells_.type()); }

  void aggregate_batch(const arrow::Array& input, Ids ids, std::size_t groups) override {
    best_.assign(groups, std::nullopt);
    for_each_value<Cells>(input, ids,
                          [&](std::uint32_t group, Value value) { offer(best_[group], value); });
  }

  void merge(std::size_t group, ByteReader* stored, ByteWriter& out) const override {
    write_best(best_[group], stored, out);
  }

  void combine(ByteReader& earlier, ByteReader& later, ByteWriter& out) const override {
    if (read_presence(later)) {
      const auto value = cells_.decode(later);
      write_best(Value(value), &earlier, out);
    } else {
      write_best(std::nullopt, &earlier, out);
    }
  }

  double read_magnitude(ByteReader& stored) const override {
    if (read_presence(stored)) {
      std::ignore = cells_.decode(stored);
    }
    return 0;
  }

  void append_result(ByteReader& stored, arrow::ArrayBuilder& builder) const override {
    append_optional(cells_, stored, builder);
  }

 private:
  using Value = decltype(Cells::at(std::declval<typename Cells::Array>(), 0));

  void write_best(std::optional<Value> best, ByteReader* stored, ByteWriter& out) const {
    // `best` may become a view of `earlier`, so `earlier` has to live until `best` is encoded.
    decltype(cells_.decode(*stored)) earlier = {};
    if (stored != nullptr && read_presence(*stored)) {
      earlier = cells_.decode(*stored);
      offer(best, earlier);
    }
    write_presence(best.has_value(), out);
    if (best) {
      cells_.encode(*best, out);
    }
  }

  void offer(std::optional<Value>& best, const Value& value) const {
    if (!best || (is_minimum_ ? is_below(value, *best) : is_below(*best, value))) {
      best = value;
    }
  }

  const Cells cells_;
  const bool is_minimum_;
  std::vector<std::optional<Value>> best_;
};

template <typename Kind, typename... Arguments>
std::unique_ptr<Accumulator> make_with_result(Field result, Arguments... arguments) {
  std::unique_ptr<Accumulator> accumulator = std::make_unique<Kind>(arguments...);
  accumulator->result = std::move(result);
  return accumulator;
}

/// Returns null if the cells are not numeric.
template <typename Cells>
std::unique_ptr<Accumulator> make_sum(Cells cells, const std::string& name, bool average) {
  using ArrowType = typename Cells::Array::TypeClass;
  constexpr bool kInteger = arrow::is_integer_type<ArrowType>::value;
  constexpr bool kNumber = std::same_as<Cells, NumberCells>;
  if constexpr (kInteger) {
    using Wide =
        std::conditional_t<std::same_as<ArrowType, arrow::UInt64Type>, ArrowType, arrow::Int64Type>;
    if (!average) {
      return make_with_result<ExactSum<Cells, PlainCells<Wide>>>(
          arrow::field(name, std::make_shared<Wide>()), PlainCells<Wide>());
    }
  } else if constexpr (std::same_as<Cells, DecimalCells>) {
    if (!average) {
      const auto type = arrow::decimal128(arrow::Decimal128Type::kMaxPrecision, cells.scale);
      return make_with_result<ExactSum<Cells, Cells>>(arrow::field(name, type), cells);
    }
  }
  if constexpr (kInteger || kNumber || std::same_as<Cells, DecimalCells> ||
                arrow::is_floating_type<ArrowType>::value) {
    return make_with_result<RealSum<Cells>>(
        kNumber && !average ? number_field(name) : arrow::field(name, arrow::float64()), cells,
        average);
  }
  return nullptr;
}

}  // namespace

std::string_view to_string(Function function) {
  constexpr std::array<std::string_view, 5> kNames = {"count", "sum", "min", "max", "avg"};
  return kNames.at(static_cast<std::size_t>(function));
}

std::string result_name(const Aggregate& aggregate) {
  if (!aggregate.name.empty()) {
    return aggregate.name;
  }
  return aggregate.function == Function::count
             ? "count"
             : fmt::format("{}_{}", to_string(aggregate.function), aggregate.column);
}

std::unique_ptr<Accumulator> make_accumulator(const Aggregate& aggregate,
                                              const arrow::Field& input) {
  const std::string name = result_name(aggregate);
  const Function function = aggregate.function;
  if (function == Function::count) {
    return make_with_result<Count>(arrow::field(name, arrow::int64()));
  }
  auto accumulator = visit_cells(input, [&]<typename Cells>(Cells cells) {
    if (function == Function::min || function == Function::max) {
      return make_with_result<Extreme<Cells>>(input.WithName(name)->WithNullable(true), cells,
                                              function == Function::min);
    }
    return make_sum(cells, name, function == Function::avg);
  });
  if (accumulator == nullptr) {
    fail(ErrorKind::misuse, "{} needs numbers, and is given the column {}", to_string(function),
         describe(input));
  }
  return accumulator;
}

}  // namespace cairn::columnar::detail
