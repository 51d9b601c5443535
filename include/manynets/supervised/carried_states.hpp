// Starts each series of a crew from the caller's recurrent state, and notes the one at its end.
#pragma once

#include <manynets/supervised/batches.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// For a crew of up to G models, each with `Units` of its units in a pack.
template <Real T, Index G, Index Units>
class CarriedStates {
 public:
  bool on() const { return size_ > 0; }

  /// A series with a split reaches its last row only when it validates.
  MANYNETS_NOINLINE void bind(const Roster<T>& crew, Phase phase) {
    size_ = data_entry(crew, 0).first_state.empty() ? 0 : crew.size;
    for (Index m = 0; m < size_; ++m) {
      auto& entry = static_cast<DataEntry<T>&>(*crew.entries[m]);
      const bool splits = entry.selection.validation() > 0;
      entries_[m] = phase == Phase::Training || splits ? &entry : nullptr;
      ends_[m] = entries_[m] && (phase == Phase::Validation) == splits ? entry.table->rows : 0;
    }
  }

  template <class Workspace>
  MANYNETS_NOINLINE void start(Workspace& net) const {
    for (Index m = 0; m < size_; ++m) {
      if (!entries_[m]) continue;
      const T* state = entries_[m]->first_state.data();
      each_number(net, m, 0, [&](T& inside) { inside = *state++; });
    }
  }

  /// After a pass over the rows from `first` on. Only an epoch's first such pass counts, since a
  /// later one has other weights.
  template <class Workspace>
  MANYNETS_NOINLINE void note(Workspace& net, Index first) const {
    for (Index m = 0; m < size_; ++m) {
      const Index steps = ends_[m] - first;
      if (steps < 1 || steps > net.extents().steps || !entries_[m]->last_state.empty()) continue;
      each_number(net, m, steps, [&](T& inside) { entries_[m]->last_state.push_back(inside); });
    }
  }

 private:
  /// Of member m's state after so many steps of the pass.
  template <class Workspace, class Body>
  static void each_number(Workspace& net, Index m, Index steps, const Body& body) {
    net.visit_state([&](Pack<T>* part, Index packs, Index units) {
      for (Index i = 0; i < units; ++i) {
        body(scalars(part + steps * packs + i / Units)[i % Units * G + m]);
      }
    });
  }

  Index size_ = 0;
  Array<DataEntry<T>*, G> entries_{};  // null for one that starts from zero
  Array<Index, G> ends_{};             // 0 for one that does not reach its end
};

}  // namespace manynets::inline MANYNETS_ISA::detail
