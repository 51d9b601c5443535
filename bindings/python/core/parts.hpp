// Shares a long table's rows among threads.
#pragma once

#include "values.hpp"

#include <future>
#include <manynets/core/cpus.hpp>

namespace binding {

using std::size_t;
using std::uint32_t;

/// A number for each row. These have 32 bits, since fresh memory is much of what grouping costs.
using Places = nb::ndarray<uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// A part for each thread, unless there are too few rows to be worth it.
class Parts {
 public:
  Parts(size_t rows, int64_t threads)
      : rows_(rows),
        count_(std::min(static_cast<size_t>(threads > 0 ? threads : manynets::default_threads()),
                        rows / 16384 + 1)) {
    if (threads < 0) throw nb::value_error("threads is below 0, but must be at least 0");
  }

  size_t count() const { return count_; }

  /// Calls `body(part, first, end)` with each part's rows.
  template <class Body>
  void each(const Body& body) const {
    const auto run = [&](size_t part) {
      body(part, rows_ * part / count_, rows_ * (part + 1) / count_);
    };
    std::vector<std::future<void>> others;
    others.reserve(count_);
    for (size_t part = 1; part < count_; ++part)
      others.push_back(std::async(std::launch::async, run, part));
    run(0);
    for (std::future<void>& other : others) other.get();
  }

 private:
  size_t rows_, count_;
};

}  // namespace binding
