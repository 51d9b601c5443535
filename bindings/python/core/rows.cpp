// The functions of manynets._core that put a long table's rows in groups.
#include "values.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_map>

namespace binding {
namespace {

using Column = nb::ndarray<nb::ro, nb::ndim<1>, nb::device::cpu>;
using Results = nb::ndarray<int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
template <class T>
using Rows = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// Replaces each value by its number, in the order of first appearance, and returns the values.
std::vector<int64_t> number_values(const Results& values) {
  std::unordered_map<int64_t, int64_t> numbers;
  std::vector<int64_t> distinct;
  for (int64_t& value : span_of(values)) {
    const auto [entry, is_new] = numbers.try_emplace(value, std::ssize(distinct));
    if (is_new) distinct.push_back(value);
    value = entry->second;
  }
  return distinct;
}

/// Sorts each group, whose rows lie in their places up to its end. Returns a row that ties, or -1.
int64_t sort_groups(std::span<const int64_t> ends, const int64_t* order,
                    std::span<int64_t> places) {
  std::vector<std::pair<int64_t, int64_t>> rows(places.size());
  for (int64_t row = 0; const int64_t place : places) rows.data()[place] = {order[row], row}, ++row;
  const auto by_order = [](const auto& a, const auto& b) { return a.first < b.first; };
  const auto tie = [](const auto& a, const auto& b) { return a.first == b.first; };
  for (int64_t first = 0; const int64_t end : ends) {
    const auto from = rows.begin() + first, to = rows.begin() + end;
    std::sort(from, to, by_order);
    if (const auto twice = std::adjacent_find(from, to, tie); twice != to) return twice->second;
    for (; first < end; ++first) places.data()[rows.data()[first].second] = first;
  }
  return -1;
}

/// Row i is in the group `ranks[codes[i]]`. This gives each row its place when the groups follow
/// each other, each in the `order` of its rows, and counts each group's rows. It returns a row
/// whose order is also that of another in its group, or -1.
int64_t place_rows(const Integers& codes, const Integers& ranks,
                   const std::optional<Integers>& order, const Results& places,
                   const Results& counts) {
  const int64_t *rank = ranks.data(), *time = order ? order->data() : nullptr;
  int64_t *place = places.data(), *count = counts.data();
  std::fill_n(count, counts.size(), 0);
  for (const int64_t code : span_of(codes)) ++count[rank[code]];
  std::vector<int64_t> next(counts.size()),
      last(counts.size(), std::numeric_limits<int64_t>::min());
  std::exclusive_scan(count, count + counts.size(), next.begin(), int64_t{0});
  bool sorted = true;
  for (int64_t row = 0; const int64_t code : span_of(codes)) {
    const auto group = static_cast<std::size_t>(rank[code]);
    place[row] = next[group]++;
    if (time) sorted &= std::exchange(last[group], time[row]) < time[row];
    ++row;
  }
  return sorted ? -1 : sort_groups(next, time, span_of(places));
}

template <class T>
void read_cells(const Column& column, int64_t first, int64_t count, T* to, int64_t width) {
  const auto read_as = [&]<class From>(From /*tag*/) {
    if (column.dtype() != nb::dtype<From>()) return false;
    const int64_t stride = column.stride(0);
    const From* from = static_cast<const From*>(column.data()) + first * stride;
    for (int64_t i = 0; i < count; ++i) to[i * width] = static_cast<T>(from[i * stride]);
    return true;
  };
  if (!(read_as(0.F) || read_as(0.0) || read_as(int64_t{}) || read_as(std::int32_t{}) ||
        read_as(false))) {
    throw nb::type_error("a column must be of floats, int32, int64 or bool");
  }
}

/// Copies each row of the columns to its place. It goes by way of a tile, so that a row costs one
/// miss of the cache and not one for each column.
template <class T>
void spread_rows(const std::vector<Column>& columns, const Integers& places, const Rows<T>& into) {
  constexpr int64_t height = 256;
  const int64_t width = std::ssize(columns), rows = std::ssize(places);
  std::vector<T> tile(height * columns.size());
  for (int64_t first = 0; first < rows; first += height) {
    const int64_t count = std::min(height, rows - first), *place = places.data() + first;
    for (int64_t i = 0; i < count; ++i) __builtin_prefetch(into.data() + place[i] * width, 1);
    for (int64_t j = 0; const Column& column : columns) {
      read_cells(column, first, count, tile.data() + j++, width);
    }
    for (int64_t i = 0, run = 1; i < count; i += run) {
      for (run = 1; i + run < count && place[i + run] == place[i] + run;) ++run;
      std::copy_n(tile.data() + i * width, run * width, into.data() + place[i] * width);
    }
  }
}

/// Shortens each run of rows, so that it starts with one that has no NaN.
template <class T>
void skip_empty_starts(const Rows<T>& rows, const Results& firsts, const Results& counts) {
  const auto width = static_cast<int64_t>(rows.shape(1));
  for (int64_t* count = counts.data(); int64_t& first : span_of(firsts)) {
    const T* row = rows.data() + first * width;
    for (; *count > 0 && std::any_of(row, row + width, [](T x) { return std::isnan(x); });
         row += width) {
      ++first, --*count;
    }
    ++count;
  }
}

}  // namespace

void add_rows(nb::module_& module) {
  const auto exact = nb::arg().noconvert();
  module.def("number_values", number_values, exact);
  module.def("place_rows", place_rows, nb::arg(), nb::arg(), nb::arg().none(), exact, exact);
  module.def("spread_rows", spread_rows<float>, nb::arg(), nb::arg(), exact);
  module.def("spread_rows", spread_rows<double>, nb::arg(), nb::arg(), exact);
  module.def("skip_empty_starts", skip_empty_starts<float>, exact, exact, exact);
  module.def("skip_empty_starts", skip_empty_starts<double>, exact, exact, exact);
}

}  // namespace binding
