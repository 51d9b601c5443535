// Shares a long table's rows among threads.
#pragma once

#include "values.hpp"

#include <manynets/core/parallel.hpp>

namespace binding {

using std::size_t;
using std::uint32_t;

/// A number for each row. These have 32 bits, since fresh memory is much of what grouping costs.
using Places = nb::ndarray<uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Results = nb::ndarray<int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A part for each thread, unless there are too few rows to be worth it.
class Parts {
 public:
  Parts(size_t rows, int64_t threads)
      : rows_(rows),
        count_(std::min(static_cast<size_t>(manynets::detail::resolve_threads(threads)),
                        rows / 16384 + 1)) {}

  size_t count() const { return count_; }

  /// Calls `body(part, first, end)` with each part's rows.
  template <class Body>
  void each(const Body& body) const {
    std::atomic<size_t> next = 0;
    manynets::detail::FirstError errors;
    manynets::detail::parallel(static_cast<manynets::Index>(count_), errors, [&](manynets::Index) {
      for (size_t part = next++; part < count_; part = next++) {
        body(part, rows_ * part / count_, rows_ * (part + 1) / count_);
      }
    });
  }

 private:
  size_t rows_, count_;
};

}  // namespace binding
