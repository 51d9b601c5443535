// Python's values as the structs of manynets.h, and back. The package has checked their types.
#pragma once

#include "calls.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace binding {

using std::int64_t;
using std::uint64_t;

using Array = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using Writable = nb::ndarray<nb::ndim<2>, nb::device::cpu>;
using Vector = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Integers = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Results = nb::ndarray<int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Table = std::tuple<Array, std::optional<Array>, std::optional<Vector>, std::optional<Vector>>;
using FleetOptions = std::tuple<int64_t, uint64_t, uint64_t>;
using Cut = std::tuple<int64_t, int64_t, int64_t, int64_t, int64_t>;

/// Owns one of the library's objects, and the arrays that it borrows.
struct Handle {
  mn_handle value = 0;
  std::vector<Array> borrowed;

  Handle() = default;
  Handle(Handle&& other) noexcept
      : value(std::exchange(other.value, 0)), borrowed(std::move(other.borrowed)) {}
  ~Handle() { mn_free(value); }
};

/// What `function(arguments..., &handle)` makes.
template <class Function, class... Arguments>
Handle made(Function function, const Arguments&... arguments) {
  Handle handle;
  released(function, arguments..., &handle.value);
  return handle;
}

template <class AnyArray>
auto span_of(const AnyArray& array) {
  return std::span(array.data(), array.size());
}

template <class AnyArray>
mn_matrix matrix_of(const AnyArray& array) {
  if (array.dtype() != nb::dtype<float>() && array.dtype() != nb::dtype<double>())
    throw nb::type_error("an array must be of float32 or float64");
  return {const_cast<void*>(static_cast<const void*>(array.data())),
          static_cast<int64_t>(array.itemsize()),
          static_cast<int64_t>(array.shape(0)),
          static_cast<int64_t>(array.shape(1)),
          array.stride(0),
          array.stride(1)};
}

/// A NumPy view that keeps `owner` alive. Without an owner it is a copy.
inline nb::object array_of(const mn_matrix& matrix, nb::handle owner = {}) {
  static double nothing = 0;  // an empty matrix may have no address, which NumPy wants
  nb::ndarray<nb::numpy> array(
      matrix.data ? matrix.data : &nothing,
      {static_cast<std::size_t>(matrix.rows), static_cast<std::size_t>(matrix.columns)}, owner,
      {matrix.row_stride, matrix.column_stride},
      matrix.type == MN_FLOAT ? nb::dtype<float>() : nb::dtype<double>());
  return owner ? array.cast(nb::rv_policy::reference) : array.cast(nb::rv_policy::copy);
}

inline mn_numbers numbers_of(const Vector& list) {
  static const double nothing = 0;  // null would mean "no list"
  return {0, list.size() > 0 ? list.data() : &nothing, static_cast<int64_t>(list.size())};
}

/// A float, or an array that the caller keeps alive.
inline mn_numbers numbers_of(nb::handle value) {
  if (nb::isinstance<nb::float_>(value)) return {nb::cast<double>(value), nullptr, 0};
  return numbers_of(nb::cast<Vector>(value, false));
}

/// Points into `given`.
inline std::vector<mn_setting> settings_of(const nb::dict& given) {
  std::vector<mn_setting> settings;
  for (const auto [name, value] : given)
    settings.push_back({nb::cast<const char*>(name), numbers_of(value)});
  return settings;
}

inline mn_table table_of(const Table& parts, bool borrow) {
  const auto& [inputs, targets, weights, lengths] = parts;
  mn_table table = MN_TABLE_INIT;
  table.inputs = matrix_of(inputs);
  if (targets) table.targets = matrix_of(*targets);
  if (weights) table.weights = numbers_of(*weights);
  if (lengths) table.lengths = numbers_of(*lengths);
  table.borrow = borrow;
  return table;
}

inline mn_fleet_options fleet_options_of(const FleetOptions& given) {
  mn_fleet_options options = MN_FLEET_OPTIONS_INIT;
  std::tie(options.type, options.seed, options.first_id) = given;
  return options;
}

inline mn_view view_of(const Cut& cut) {
  mn_view view = MN_VIEW_INIT;
  std::tie(view.kind, view.truncation, view.length, view.stride, view.targets) = cut;
  return view;
}

inline nb::tuple tuple_of(const mn_outcome& outcome) {
  return nb::make_tuple(outcome.id, outcome.status, outcome.epochs, outcome.steps,
                        outcome.best_epoch, outcome.loss, outcome.validation_loss,
                        outcome.best_loss, text(outcome.reason));
}

template <class T>
const T* or_null(const std::optional<T>& value) {
  return value ? &*value : nullptr;
}

void add_fleets(nb::module_& module);
void add_formulas(nb::module_& module);
void add_groups(nb::module_& module);
void add_rows(nb::module_& module);
void add_training(nb::module_& module);

}  // namespace binding
