// L1, the group lasso and the pull to an anchor, as one proximal pass after each update.
//
// An optimizer moves a weight by minus its step size s times its gradient, on average. From the
// updated weights z this pass finds the w that minimises penalty(w) + sum (w - z)^2 / (2 s). So
// training comes to rest just where the loss plus the penalty does, whatever the optimizer.
//
// Adam's s is huge for a weight whose gradients have all been 0, as that of a sleeping ReLU. So the
// pass moves a weight no further than the optimizer's longest step. At rest it only undoes a step,
// so that changes no resting place.
#pragma once

#include <manynets/engine/options.hpp>
#include <manynets/engine/rule.hpp>
#include <manynets/packing/packing.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

MANYNETS_NOINLINE inline void check_anchor(const Numbers& anchor, const Architecture& net) {
  require(anchor.size() == net.parameters, "the length of anchor", anchor.size(),
          "pull needs one model's ", net.parameters, " parameters");
  for (const double x : anchor) {
    require(range::finite.holds(x) || std::isnan(x), "a weight in anchor", x,
            "must be finite, or NaN for one that is not pulled");
  }
}

template <Real T>
class Penalties {
  using P = Pack<T>;

 public:
  Penalties(const Architecture& net, const TrainerOptions& options, LaneUse<T> use)
      : net_(net), options_(options), frozen_(options.frozen), packing_(net, use) {}

  bool on() const { return on_; }

  MANYNETS_NOINLINE void load(const Crew<T>& crew) {
    l1_ = crew.pack([&](Index k) { return options_.l1[k]; });
    group_ = crew.pack([&](Index k) { return options_.group_lasso[k]; });
    pull_ = crew.pack([&](Index k) { return options_.pull[k]; });
    on_ = any(l1_ > 0 || group_ > 0 || pull_ > 0);
    if (on_) steps_.grow(packing_.size());
    if (any(group_ > 0)) columns_.grow(packing_.size());
    if (!any(pull_ > 0) || !anchor_.empty()) return;
    check_anchor(options_.anchor, net_);
    Buffer<T> row;
    for (const double x : options_.anchor) row.push_back(static_cast<T>(x));
    anchor_.resize(packing_.size());
    packing_.gather(Crew<T>::of(0, crew), row.data(), anchor_.data());
  }

  /// For these layers, whose parameters have had their update at this `age`.
  void apply(P* weights, Index first_layer, Index end_layer, Mask<T> active, const Rule<T>& rule,
             P age) {
    packing_.use().sample_lanes ? apply_as<T>(weights, first_layer, end_layer, active, rule, age)
                                : apply_as<P>(weights, first_layer, end_layer, active, rule, age);
  }

 private:
  template <class W>
  static constexpr Index at_once = Real<W> ? lanes<T> : 1;  // parameters in a pack

  template <class W>
  void apply_as(P* weights, Index first_layer, Index end_layer, Mask<T> active, const Rule<T>& rule,
                P age) {
    const bool pulls = any(pull_ > 0), thins = any(l1_ > 0), groups = any(group_ > 0);
    const Index begin = packing_.layer(first_layer).first;
    const Index reach = packing_.layer(pulls || thins ? end_layer - 1 : 0).end;
    const P longest =
        rule.step_sizes(age, packing_.packs(begin + 1) - 1, packing_.packs(reach), steps_.data());
    const auto move = [=](Index i, Index count, P to) MANYNETS_LAMBDA {
      const P from = read<W>(weights, i, count);
      write<W>(weights, i, count,
               select(active, min(from + longest, max(from - longest, to)), from));
    };
    for (const PackedTensor& packed : packing_.tensors()) {
      if (packed.layer < first_layer || packed.layer >= end_layer) continue;
      if (contains(frozen_, packed.layer)) continue;
      const Tensor& tensor = *packed.tensor;
      const bool thinned = thins && tensor.columns > 0 && !tensor.flat,
                 grouped = groups && packed.first == 0;
      const Index end = packed.end();
      for (Index i = packed.first; (pulls || thinned || grouped) && i < end; i += at_once<W>) {
        const Index count = std::min(at_once<W>, end - i);
        P w = read<W>(weights, i, count), s = read<W>(steps_.data(), i, count);
        if (pulls) {
          const P anchor = read<W>(anchor_.data(), i, count);
          const Mask<T> pulled = pull_ > 0 && abs(anchor) >= 0;  // not for NaN
          const P kept = select(pulled, 1 / fma(s, pull_, 1), 1);
          w = select(pulled, fma(w - anchor, kept, anchor), w);
          s *= kept;
        }
        if (thinned) w = select(l1_ > 0, w - min(s * l1_, max(-(s * l1_), w)), w);
        if (grouped) {
          write<W>(columns_.data(), i, count, w);
          write<W>(steps_.data(), i, count, s * group_);
        } else {
          move(i, count, w);
        }
      }
      if (!grouped) continue;
      const Index columns =
          tensor.rows == 1 ? end : tensor.columns;  // one row lies along the lanes
      for (Index j = 0; tensor.columns > 0 && j < columns; j += at_once<W>) {
        shrink_columns<W>(packed, columns, j, move);
      }
    }
  }

  /// Up to a pack of parameters from `i` on, in an array of them.
  template <class W>
  MANYNETS_INLINE static P read(const P* array, Index i, Index count) {
    return Real<W> ? P::load(scalars(array) + i, count) : array[i];
  }

  template <class W>
  MANYNETS_INLINE static void write(P* array, Index i, Index count, P x) {
    if constexpr (!Real<W>) {
      array[i] = x;
    } else {
      x.store(scalars(array) + i, count);
    }
  }

  /// With d = s group_lasso, a column z becomes w = z r / (r + d). Its length r is where
  /// f(r) = sum (z / (r + d))^2 is 1, or 0 if f is below that from the start. 1 / sqrt(f) is
  /// concave and nearly straight, so Newton's method on it gets there from below in a few steps.
  template <class W, class Move>
  void shrink_columns(const PackedTensor& tensor, Index columns, Index first,
                      const Move& move) const {
    constexpr int iterations = 5;
    const Index count = std::min(at_once<W>, columns - first);
    // What a column's sums run over: packs alone, or the units in each too.
    const LaneUse<T> use =
        Real<W> || tensor.tensor->rows == 1 ? LaneUse<T>::of_models() : packing_.use();
    const Index units = use.share() > 1 ? tensor.units : tensor.end() / columns, end = tensor.end();
    const auto each = [&](const auto& body) {
      for (Index i = first, unit = 0; i < end; i += columns) {
        const Mask<T> real = lane_numbers<T>() < (units - unit) * use.models;
        body(i, select(real, read<W>(columns_.data(), i, count), 0),
             select(real, read<W>(steps_.data(), i, count), 0));
        unit = unit + use.share() < units ? unit + use.share() : 0;
      }
    };
    P squares = 0, largest = 0;
    each([&](Index /*i*/, P z, P d) {
      squares = use.add(squares, z * z);
      largest = max(largest, d);
    });
    squares = use.total(squares);
    largest = use.greatest(largest);
    const P length = sqrt(squares);
    P r = length * (8 * std::numeric_limits<T>::epsilon());  // as good as 0, and safe to divide by
    Mask<T> vanishes = squares == 0;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      P f = 0, slope = 0;
      each([&](Index /*i*/, P z, P d) {
        const P inverse = 1 / (r + d), term = (z * inverse) * (z * inverse);
        f = use.add(f, term);
        slope = use.add(slope, term * (inverse * r));
      });
      f = use.total(f), slope = use.total(slope);
      if (iteration == 0) vanishes = vanishes || f <= 1;
      r = max(length - largest, fma(r * (f / slope), sqrt(f) - 1, r));
    }
    each([&](Index i, P z, P d) {
      move(i, count, select(group_ > 0, select(vanishes, 0, z * (r / (r + d))), z));
    });
  }

  const Architecture& net_;
  const TrainerOptions& options_;
  Numbers frozen_;
  Packing<T> packing_;
  Buffer<P> anchor_;
  Buffer<P> columns_;  // z, for the first tensor
  Buffer<P> steps_;    // s, and then d for the first tensor
  P l1_ = 0, group_ = 0, pull_ = 0;
  bool on_ = false;
};

}  // namespace manynets::inline MANYNETS_ISA::detail
