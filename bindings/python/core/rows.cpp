// The functions of manynets._core that move a long table's rows to their places, and back.
#include "parts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace binding {
namespace {

using Column = nb::ndarray<nb::ro, nb::ndim<1>, nb::device::cpu>;
template <class T>
using Rows = nb::ndarray<T, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
template <class T>
using Cells = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
void read_cells(const Column& column, std::span<const uint32_t> rows, T* to, size_t width) {
  const auto read_as = [&]<class From>(From /*tag*/) {
    if (column.dtype() != nb::dtype<From>()) return false;
    const int64_t stride = column.stride(0);
    const auto* from = static_cast<const From*>(column.data());
    for (size_t i = 0; i < rows.size(); ++i) to[i * width] = static_cast<T>(from[rows[i] * stride]);
    return true;
  };
  if (!(read_as(0.F) || read_as(0.0) || read_as(int64_t{}) || read_as(std::int32_t{}) ||
        read_as(false))) {
    throw nb::type_error("a column must be of floats, int32, int64 or bool");
  }
}

/// Fills `into` with the rows whose places begin at `start`. It goes by way of a tile, so that a
/// row costs one miss of the cache and not one for each column.
template <class T>
void spread_rows(const std::vector<Column>& columns, const Places& places, size_t start,
                 const Rows<T>& into, int64_t threads) {
  constexpr size_t stretch = 64, height = 2 * stretch;
  const size_t width = columns.size(), wanted = into.shape(0);
  const uint32_t* place = places.data();
  Parts(places.size(), threads).each([&](size_t, size_t row, size_t end) {
    const auto target = [to = into.data(), place, start, width](uint32_t from) {
      return to + (place[from] - start) * width;
    };
    std::vector<T> tile(height * width);
    std::array<uint32_t, height> rows{};
    while (row < end) {
      size_t count = 0;
      while (row < end && count <= height - stretch) {
        const size_t stop = std::min(row + stretch, end);
        for (; row < stop; ++row) {
          rows[count] = static_cast<uint32_t>(row);
          count += place[row] - start < wanted;
        }
      }
      for (size_t i = 0; i < count; ++i) {
        __builtin_prefetch(target(rows[i]), 1);
        __builtin_prefetch(target(rows[i]) + width - 1, 1);
      }
      for (size_t j = 0; j < width; ++j)
        read_cells(columns[j], std::span(rows.data(), count), tile.data() + j, width);
      for (size_t i = 0, run = 1; i < count; i += run) {
        for (run = 1; i + run < count && place[rows[i + run]] == place[rows[i]] + run;) ++run;
        std::copy_n(tile.data() + i * width, run * width, target(rows[i]));
      }
    }
  });
}

/// The way back: row i gets the cell at its place.
template <class T>
void collect_rows(const Cells<T>& cells, const Places& places, const Cells<T>& into,
                  int64_t threads) {
  Parts(places.size(), threads).each([&](size_t, size_t first, size_t end) {
    std::transform(places.data() + first, places.data() + end, into.data() + first,
                   [from = cells.data()](uint32_t place) { return from[place]; });
  });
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

template <class T>
void add_rows_of(nb::module_& module) {
  const auto any = nb::arg();
  const auto exact = nb::arg().noconvert();
  module.def("spread_rows", spread_rows<T>, any, exact, any, exact, any);
  module.def("collect_rows", collect_rows<T>, exact, exact, exact, any);
  module.def("skip_empty_starts", skip_empty_starts<T>, exact, exact, exact);
}

}  // namespace

void add_rows(nb::module_& module) {
  add_rows_of<float>(module);
  add_rows_of<double>(module);
}

}  // namespace binding
