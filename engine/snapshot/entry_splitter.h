#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "cairn/snapshot.h"
#include "formats/entry_layout.h"

namespace cairn::detail {

/// Takes the stored keys and values of one keyed state apart, by its stored types alone.
class EntrySplitter {
 public:
  struct Key {
    AddressLayout::Parts parts;
    std::optional<Timestamp> time = {};  ///< Of a timer.
  };

  /// A value, one element of a list, or the value of a map entry.
  struct Value {
    std::optional<std::string_view> bytes = {};  ///< Absent for a timer, and for null.
    std::optional<Timestamp> stamp = {};
  };

  EntrySplitter(const OperatorInfo& op, const StateInfo& state);

  // Opaque types of varying length stand in the way of these.
  [[nodiscard]] bool can_split_keys() const { return measure_key_ && measure_namespace_; }
  [[nodiscard]] bool can_split_values() const { return kind_ != StateKind::list || measure_value_; }

  [[nodiscard]] std::string_view without_prefix(std::string_view key) const {
    return key.substr(prefix_.size());
  }
  [[nodiscard]] Key split_key(std::string_view key) const;
  void for_each_value(std::string_view stored, const std::function<void(Value)>& visit) const;

  /// The inverse of `for_each_value`: adds one value to `stored`.
  void append_value(const Value& value, std::string& stored) const;

  /// Empty for a type whose end Cairn cannot find.
  [[nodiscard]] const Measure& measure_value() const { return measure_value_; }

 private:
  StateKind kind_;
  bool stamped_;
  GroupPrefix prefix_;
  AddressLayout layout_;
  Measure measure_key_;
  Measure measure_namespace_;
  Measure measure_value_;
};

/// A queue keeps the type of its namespaces inside that of its elements.
const Type& namespace_type_of(const StateInfo& state);

}  // namespace cairn::detail
