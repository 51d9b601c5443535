// Forward passes over whole tables. A prediction has the same bits in either layout.
#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/data/source.hpp>
#include <manynets/fleet/finishing.hpp>
#include <manynets/fleet/row_count.hpp>
#include <manynets/fleet/table_feed.hpp>
#include <manynets/nn/workspace.hpp>
#include <manynets/packing/packing.hpp>

#include <numeric>

namespace manynets::inline MANYNETS_ISA::detail {

template <class Net, class S>
void check_order([[maybe_unused]] const Architecture& net) {
  if constexpr (Described<Net>) {
    if (net.state() > 0 ? S::order != Order::Rows : S::order != Order::Sequences) return;
    refuse("the net", net.summary(),
           net.state() > 0
               ? "a recurrent one needs series, windows or sequences, not independent rows"
               : "windows and sequences need one with an rnn, gru or lstm layer");
  } else {
    static_assert(!Net::recurrent || S::order != Order::Rows,
                  "manynets: a recurrent net needs series(data), windows(data, ...) or "
                  "sequences(data), not independent rows");
    static_assert(Net::recurrent || S::order != Order::Sequences,
                  "manynets: windows and sequences need a net with an Rnn, Gru or Lstm layer");
  }
}

inline Buffer<Index> descending_order(const Buffer<Index>& keys) {
  Buffer<Index> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });
  return order;
}

/// The positions of `models` models, those with the most rows first, so that neighbours in the
/// order waste little when they share a pack.
template <class RowsOf>
Buffer<Index> longest_first(Index models, const RowsOf& rows_of) {
  Buffer<Index> rows(models);
  for (Index k = 0; k < models; ++k) rows[k] = rows_of(k);
  return descending_order(rows);
}

/// `Samples` is 1 to run `series`, and `Dynamic` to run `samples`.
template <class Net, Real T, class W, int Samples>
class Predictor {
  using P = Pack<T>;
  static constexpr Index most_steps = Samples == 1 ? 16 : 64;  // in one pass, which bounds memory
  static constexpr Index most_slots = 4;

 public:
  /// The key of `noise` is the number of the draw.
  explicit Predictor(const FleetStorage<T>& fleet, Noise noise = {},
                     const std::atomic<bool>* stop = nullptr)
      : fleet_(fleet), noise_(noise), stop_(stop), net_(fleet.architecture) {}

  /// Runs each member along its table, which has rows. `out(member)` takes its predictions.
  /// `state(member)` is null, or holds the state to start from and takes the final one.
  template <class TableOf, class OutOf, class StateOf>
  void series(const Crew<T>& crew, const TableOf& table, const OutOf& out, const StateOf& state) {
    const auto count = [&](Index m) {
      return RowCount<T>(noise_.rate > 0 ? state(m) : nullptr, fleet_.architecture.state());
    };
    Array<std::uint32_t, lanes<T>> rows_before{};
    for (Index m = 0; m < crew.size; ++m) rows_before[m] = count(m).read();
    const W* weights = bind(crew, table, rows_before);
    Runs<T> runs;
    for (Index lane = 0; lane < lanes<T>; ++lane)
      runs.set(lane, {0, table(crew.member(lane)).rows});
    Index longest = 0;
    for (Index m = 0; m < crew.size; ++m) longest = std::max(longest, table(m).rows);
    net_.reserve(std::min(most_steps, longest), 1);
    net_.begin({});
    for (Index m = 0; m < crew.size; ++m) {
      out(m).resize(table(m).rows, net_.outputs());
      exchange(m, state(m), [](T& inside, T outside) { inside = outside; });
    }

    for (Index first = 0; first < longest;) {
      heed(stop_);
      Index end = first + most_steps;  // a pass also ends wherever a member does
      for (Index m = 0; m < crew.size; ++m) {
        if (table(m).rows > first) end = std::min(end, table(m).rows);
      }
      net_.set_steps(end - first);
      if (net_.dropout().on()) {
        net_.dropout().key_rows(first, end - first, 1, true, false,
                                [](Index /*slot*/) { return 0; });
      }
      feed_.forward(net_, weights, end - first, 1,
                    [&](Index /*slot*/, Index t) { return runs.at(first + t); });
      net_.carry_state();
      Array<Matrix<T>*, lanes<T>> running{};
      for (Index m = 0; m < crew.size; ++m) {
        if (table(m).rows >= end) running[m] = &out(m);
        if (table(m).rows == end)
          exchange(m, state(m), [](T inside, T& outside) { outside = inside; });
      }
      put_steps(running, first, end - first);
      first = end;
    }
    for (Index m = 0; m < crew.size; ++m) {
      count(m).write(rows_before[m] + static_cast<std::uint32_t>(table(m).rows));
    }
  }

  /// Model k's predictions for the scored rows of `source`'s independent samples, in order.
  template <Source S>
  void samples(Index k, const S& source, const Table<T>& table, Matrix<T>& out) {
    const bool last = source.reading().targets == Targets::Last;
    const Index count = source.samples(table);
    Index rows = 0;
    for (Index i = 0; i < count; ++i) rows += last ? 1 : source.sample(table, i).length;
    out.resize(rows, net_.outputs());
    if (count == 0) return;
    const W* weights = bind(Crew<T>::of(k), [&](Index) { return table; });

    for (Index first = 0, row = 0; first < count; first += most_slots * lanes<T>) {
      const Index size = std::min(most_slots * lanes<T>, count - first);
      const Index slots = groups_of(lanes<T>, size);
      Array<Runs<T>, most_slots> runs;
      Index steps = 0;
      for (Index i = 0; i < slots * lanes<T>; ++i) {
        const Span span = source.sample(table, first + std::min(i, size - 1));
        runs[i / lanes<T>].set(i % lanes<T>, span);
        steps = std::max(steps, span.length);
      }
      net_.reserve(std::min(most_steps, steps), slots);
      net_.begin({1, slots});
      const Index first_row = row;
      for (Index from = 0; from < steps; from += most_steps) {
        heed(stop_);
        const Index to = std::min(from + most_steps, steps);
        if (from > 0) net_.carry_state();
        net_.set_steps(to - from);
        if (net_.dropout().on()) {
          net_.dropout().key_rows(from, to - from, slots, false, true,
                                  [first](Index slot) { return first + slot * lanes<T>; });
        }
        feed_.forward(net_, weights, to - from, slots,
                      [&](Index slot, Index t) { return runs[slot].at(from + t); });
        row = first_row;
        for (Index i = 0; i < size; ++i) {
          const Index length = source.sample(table, first + i).length;
          const Index unscored = last ? length - 1 : 0;
          for (Index t = std::max(unscored, from); t < std::min(length, to); ++t) {
            put((t - from) * slots + i / lanes<T>, i % lanes<T>, out, row + t - unscored);
          }
          row += length - unscored;
        }
      }
    }
  }

  /// The same where the samples are the table's rows, which then move a pack at a time.
  template <Order O>
  void samples(Index k, const RowView<T, O>& /*source*/, const Table<T>& table, Matrix<T>& out) {
    out.resize(table.rows, net_.outputs());
    if (table.rows == 0) return;
    const TableFeed<T> feed(fleet_, k, table);
    bind_noise(Crew<T>::of(k));
    net_.reserve(1, std::min(most_slots, groups_of(lanes<T>, table.rows)));
    for (Index first = 0; first < table.rows; first += most_slots * lanes<T>) {
      heed(stop_);
      const Index count = std::min(most_slots * lanes<T>, table.rows - first);
      const Index slots = groups_of(lanes<T>, count);
      net_.begin({1, slots});
      if (net_.dropout().on()) {
        net_.dropout().key_rows(0, 1, slots, false, true,
                                [first](Index slot) { return first + slot * lanes<T>; });
      }
      feed.read(first, count, net_.inputs(), net_.input());
      net_.forward(fleet_.weights(k));
      feed.write(net_.output(), first, count, out);
    }
  }

 private:
  void bind_noise(const Crew<T>& crew, const Array<std::uint32_t, lanes<T>>& rows_before = {}) {
    if (noise_.rate == 0) return;
    net_.dropout().bind([&](Index lane) {
      return Noise{noise_.rate,
                   fleet_.stream(crew.position(lane), dropping_in_prediction, noise_.key).bits(),
                   rows_before[crew.member(lane)]};
    });
  }

  template <class TableOf>
  const W* bind(const Crew<T>& crew, const TableOf& table,
                const Array<std::uint32_t, lanes<T>>& rows_before = {}) {
    feed_.bind(fleet_, crew, table);
    bind_noise(crew, rows_before);
    if constexpr (!Real<W>) {
      if (!packing_) weights_.resize(packing_.emplace(fleet_.architecture, crew).size());
      packing_->gather(crew, fleet_.parameters.data(), weights_.data());
      return weights_.data();
    } else {
      return fleet_.weights(crew.position(0));
    }
  }

  void put(Index pack_row, Index lane, Matrix<T>& out, Index row) {
    const P* outputs = net_.output() + pack_row * net_.outputs();
    for (Index o = 0; o < net_.outputs(); ++o) out(row, o) = feed_.prediction(outputs[o], o)[lane];
  }

  /// A pass of a series goes to the rows from `first` on of each lane's matrix, if it has one.
  void put_steps(const Array<Matrix<T>*, lanes<T>>& out, Index first, Index steps) {
    for (Index o = 0; o < net_.outputs(); ++o) {
      P column[most_steps];
      for (Index t = 0; t < steps; ++t) {
        column[t] = feed_.prediction(net_.output()[t * net_.outputs() + o], o);
      }
      T* to[lanes<T>];
      for (Index lane = 0; lane < lanes<T>; ++lane) {
        to[lane] = out[lane] ? out[lane]->data() + o * out[lane]->rows() + first : nullptr;
      }
      deinterleave(column, steps, to);
    }
  }

  template <class Move>
  void exchange(Index lane, T* state, const Move& move) {
    if (!state) return;
    net_.visit_state([&](P* part, Index size, Index /*units*/) {
      for (Index i = 0; i < size; ++i) move(scalars(part + i)[lane], *state++);
    });
  }

  const FleetStorage<T>& fleet_;
  Noise noise_;
  const std::atomic<bool>* stop_;
  Workspace<Net, T, W, Jet<>, Samples> net_;
  Feed<T> feed_;
  std::optional<Packing<T>> packing_;  // with models in the lanes
  Buffer<P> weights_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail
