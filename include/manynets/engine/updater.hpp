// The second half of a step: the optimizer's update of a crew's weights and moments, in packs.
#pragma once

#include <manynets/engine/objective.hpp>
#include <manynets/engine/penalties.hpp>
#include <manynets/engine/rule.hpp>
#include <manynets/engine/state.hpp>
#include <manynets/engine/trained.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// `scale`, made smaller if the gradient that it scales, whose squares then sum to `squares`, is
/// longer than a `limit` above 0.
template <class P>
MANYNETS_FORMULA P clip(P scale, P squares, P limit) {
  return select(limit > 0, scale * min(1, limit / (sqrt(squares) + 1e-6)), scale);
}

/// The parts of a trainer that an update needs.
template <Real T>
struct UpdateContext {
  const TrainerOptions& options;
  TrainerState<T>& state;
  T* weights;  // K x P
  const Architecture& net;

  /// The weights, and then each moment.
  Index arrays() const { return 1 + std::ssize(state.moments); }
  T* at_rest(Index i) const { return i == 0 ? weights : state.moments[to_size(i - 1)].data(); }
};

template <Real T>
class Updater {
  using P = Pack<T>;

 public:
  MANYNETS_NOINLINE Updater(const UpdateContext<T>& context, MakeRule<T> make_rule, LaneUse<T> use)
      : context_(context),
        rule_(make_rule()),
        packing_(context.net, use),
        size_(packing_.size()),
        values_(context.arrays() * size_),
        trained_(context.net, context.options.frozen, packing_),
        penalties_(context.net, context.options, use),
        embeds_(embeds(context.net.layers[0])) {}

  const Packing<T>& packing() const { return packing_; }

  /// The packs in the weights, in each moment, and in a gradient.
  Index size() const { return size_; }
  P* weights() { return values_.data(); }
  std::int64_t steps(Index lane) const {
    return static_cast<std::int64_t>(age_[lane] + idle_[lane]);
  }
  bool clips() const { return clips_; }

  /// `held` says that the packs still hold this crew as it is at rest.
  MANYNETS_NOINLINE void load(const Crew<T>& crew, bool held = false) {
    for (Index i = 0; !held && i < context_.arrays(); ++i) {
      packing_.gather(crew, context_.at_rest(i), values_.data() + i * size_);
    }
    crew_ = crew;
    timed_ = staggered_ = false;
    rule_->bind(crew, values_.data(), size_);
    MANYNETS_KEEP_LOOP
    for (Index lane = 0; lane < crew.models; ++lane) {
      const Index k = crew.position(lane);
      const Record& record = context_.state.records[k];
      const std::int64_t* idle = context_.state.idle_of(k);
      const std::int64_t first = idle[trained_.layers()[0]];
      for (const Index layer : trained_.layers()) staggered_ = staggered_ || idle[layer] != first;
      for (Index same = lane; same < lanes<T>; same += crew.models) {
        idle_.set(same, static_cast<double>(first));
        age_.set(same, static_cast<double>(record.outcome.steps - first));
        epochs_.set(same, static_cast<double>(record.outcome.epochs));
      }
      timetables_[lane] = Timetable::of(context_.options.schedule, k);
      timed_ = timed_ || !timetables_[lane].constant();
    }
    plateau_ = crew.pack([&](Index k) { return context_.state.records[k].plateau.factor; });
    clip_norm_ = crew.pack([&](Index k) { return context_.options.clip_norm[k]; });
    clips_ = any(clip_norm_ > 0);
    penalties_.load(crew);
  }

  /// Which models' weights and moments are all finite.
  Mask<T> finite() {
    for (Index i = 0; i < context_.arrays(); ++i)
      packing_.clear_padding(values_.data() + i * size_);
    Array<P, 4> zeros{};  // x * 0 is NaN unless x is finite
    Index i = 0;
    for (; i + 4 <= values_.size(); i += 4) {
      MANYNETS_UNROLL
      for (Index j = 0; j < 4; ++j) zeros[j] = fma(values_[i + j], 0, zeros[j]);
    }
    for (; i < values_.size(); ++i) zeros[0] = fma(values_[i], 0, zeros[0]);
    return crew_.total(crew_.add(0, zeros[0] + zeros[1] + zeros[2] + zeros[3])) == 0;
  }

  /// Writes back the wanted members, before their steps are booked. The others stay as they were at
  /// `load`.
  void store(Mask<T> wanted) const {
    const Crew<T>& crew = crew_;
    for (Index i = 0; i < context_.arrays(); ++i) {
      packing_.scatter(crew, values_.data() + i * size_, context_.at_rest(i), wanted);
    }
    for (Index m = 0; m < crew.size; ++m) {
      const Index k = crew.positions[m];
      const std::int64_t taken = wanted[m] ? steps(m) - context_.state.records[k].outcome.steps : 0;
      for (Index layer = 0; layer < context_.state.layers(); ++layer) {
        if (contains(context_.options.frozen, layer)) context_.state.idle_of(k)[layer] += taken;
      }
    }
  }

  /// `scale`, made smaller for the models whose gradient it would leave too long.
  MANYNETS_INLINE P clipped(P* gradient, P scale) const {
    return clips_ ? clip(scale, squares(gradient, scale), clip_norm_) : scale;
  }

  /// Counts a step for the active models.
  MANYNETS_INLINE void begin_step(Mask<T> active) {
    const P rate_factor = timed_ ? plateau_ * timed_factor() : plateau_;
    age_.add(select(active, 1, 0));
    rule_->begin_step(age_.pack(), rate_factor);
  }

  /// What makes a whole step from a single row, in place of `apply`. It is null unless every lane
  /// takes the same plain step, and no layer needs its gradient stored.
  const RowUpdate<T>* row_update(Mask<T> active) const {
    const bool plain = crew_ == LaneUse<T>::of_models() && !clips_ && !staggered_ && !embeds_;
    return plain && !any(!active) ? rule_.get() : nullptr;
  }

  /// `Rule::apply`, for the parameters that are not frozen.
  MANYNETS_INLINE void apply(const P* gradient, P scale, Mask<T> active, Index first,
                             Index end) const {
    if (staggered_) return apply_by_layer(gradient, scale, active, first, end);
    trained_.each(first, end, false,
                  [&](Index from, Index to, Mask<T> own, Index /*layer*/)
                      MANYNETS_LAMBDA { rule_->apply(gradient, scale, active && own, from, to); });
  }

  /// Ends a step, once all parameters have had their update.
  MANYNETS_INLINE void penalize(Mask<T> active) {
    if (penalties_.on()) apply_penalties(active);
  }

  /// For weight averaging: adds another updater's weights and moments to these, where they train.
  void add(const Updater& other) {
    change_trained([&](Index i) { return values_[i] + other.values_[i]; });
  }
  void scale(P factor) {
    change_trained([&](Index i) { return values_[i] * factor; });
  }
  void copy(const Updater& other) {
    std::copy(other.values_.begin(), other.values_.end(), values_.begin());
  }

 private:
  template <class Value>
  void change_trained(const Value& value) {
    for (Index base = 0; base < values_.size(); base += size_) {
      trained_.each(0, size_, false, [&](Index first, Index end, Mask<T> own, Index /*layer*/) {
        for (Index i = base + first; i < base + end; ++i)
          values_[i] = select(own, value(i), values_[i]);
      });
    }
  }

  /// Of the scaled gradient of the layers that train. Unless the lanes hold samples, each unit's
  /// sum comes first, so that the bits do not depend on how many units a pack holds.
  MANYNETS_NOINLINE P squares(P* gradient, P scale) const {
    packing_.clear_padding(gradient);
    const auto sum = [&](Index first, Index end, Mask<T> own) {
      P total = 0;
      for (Index i = first; i < end; ++i) {
        const P g = select(own, gradient[i] * scale, 0);
        total = fma(g, g, total);
      }
      return total;
    };
    P total = 0;
    if (crew_.sample_lanes) {
      trained_.each(0, size_, false, [&](Index first, Index end, Mask<T> own, Index /*layer*/) {
        total += sum(first, end, own);
      });
      return crew_.total(total);
    }
    for (const PackedTensor& tensor : packing_.tensors()) {
      if (contains(context_.options.frozen, tensor.layer)) continue;
      for (Index first = tensor.first, end = tensor.end(); first < end; first += tensor.columns) {
        total = crew_.add(total, sum(first, first + tensor.columns, P(0) == 0));
      }
    }
    return crew_.total(total);
  }

  /// The steps that a layer's moments have seen.
  MANYNETS_NOINLINE P age_of(Index layer) const {
    return pack_of<T>([&](Index lane) {
      return static_cast<double>(steps(lane) - context_.state.idle_of(crew_.position(lane))[layer]);
    });
  }

  MANYNETS_NOINLINE void apply_by_layer(const P* gradient, P scale, Mask<T> active, Index first,
                                        Index end) const {
    trained_.each(first, end, true, [&](Index from, Index to, Mask<T> own, Index layer) {
      rule_->apply_at(age_of(layer), gradient, scale, active && own, from, to);
    });
  }

  MANYNETS_NOINLINE void apply_penalties(Mask<T> active) {
    if (!staggered_)
      return penalties_.apply(weights(), 0, context_.state.layers(), active, *rule_, age_.pack());
    for (const Index layer : trained_.layers()) {
      penalties_.apply(weights(), layer, layer + 1, active, *rule_, age_of(layer));
    }
  }

  MANYNETS_NOINLINE P timed_factor() const {
    LaneTotals<T> times = epochs_;
    if (context_.options.schedule.unit == Unit::Steps) times.values = age_.values + idle_.values;
    T factors[lanes<T>] = {};
    for (Index lane = 0; lane < crew_.models; ++lane) {
      const bool same =
          lane > 0 && times[lane] == times[lane - 1] && timetables_[lane] == timetables_[lane - 1];
      factors[lane] =
          same ? factors[lane - 1] : static_cast<T>(timetables_[lane].factor(times[lane]));
    }
    return pack_of<T>([&](Index lane)
                          MANYNETS_LAMBDA { return factors[lane & (crew_.models - 1)]; });
  }

  UpdateContext<T> context_;
  std::unique_ptr<Rule<T>> rule_;
  Packing<T> packing_;
  Index size_;
  Buffer<P> values_;
  Crew<T> crew_;
  Trained<T> trained_;
  Penalties<T> penalties_;
  bool embeds_;
  P plateau_ = 1, clip_norm_ = 0;
  // A model's steps are those that its first trained layer has seen, and those that it sat out.
  LaneTotals<T> age_, idle_, epochs_;
  Array<Timetable, lanes<T>> timetables_{};
  bool timed_ = false, clips_ = false;
  bool staggered_ = false;  // the layers that train differ in age, as after unfreezing one
};

}  // namespace manynets::inline MANYNETS_ISA::detail
