// Reading and writing that overlap training.
#pragma once

#include <manynets/core/config.hpp>

#include <future>
#include <utility>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Takes each item from `load()`, until that returns an empty pointer, through `train(item)` and
/// `write(item)`. With `overlap`, a second thread writes the last item, frees it and loads the
/// next while this one trains, so at most two exist; without, one does and no thread starts.
/// `load` and `write` never run at the same time, and a trained item is written even if loading
/// or training a later one throws.
template <class Load, class Train, class Write>
void pipeline(bool overlap, const Load& load, const Train& train, const Write& write) {
  auto current = load();
  decltype(current) trained;
  const auto flush = [&] {
    if (const auto item = std::move(trained)) write(*item);
  };
  while (current) {
    if (!overlap) {
      train(*current);
      trained = std::move(current);
      flush();
      current = load();
      continue;
    }
    bool written = false;
    auto next = std::async(std::launch::async, [&] {
      flush();
      written = true;
      return load();
    });
    train(*current);  // if this throws, the future's destructor waits for the thread
    next.wait();
    trained = std::move(current);
    try {
      current = next.get();
    } catch (...) {
      if (written) flush();
      throw;
    }
  }
  flush();
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
