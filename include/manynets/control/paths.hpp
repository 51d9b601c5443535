// A path in each lane of a `BellmanPass`, by Euler's steps.
#pragma once

#include <manynets/control/bellman_pass.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// Each call uses the pass's last `forward`.
template <Real T>
class Paths {
  using P = Pack<T>;

 public:
  Array<Random, lanes<T>> streams;

  Paths(const AnyModel<T>& model, BellmanPass<T>& pass, Index inputs)
      : model_(model), pass_(pass), inputs_(inputs), moves_(pass.x.size()) {}

  /// The longest step in which no input of the net moves by more than `move`, the chance of a jump
  /// is at most twice that, and the horizon is not passed.
  P longest_step(double move) const {
    P pace = 0;
    for (const auto& jump : pass_.jumps) pace += jump.rate * 0.5;
    for (Index j = 0; j < inputs_; ++j) {
      P variance = 0;
      for (Index k = 0; k < model_.shape.shocks; ++k)
        variance += pass_.here().inputs(2 + k)[j] * pass_.here().inputs(2 + k)[j];
      pace = max(max(abs(pass_.here().inputs(1)[j]), variance / move), pace);
    }
    for (Index i = 0; i < model_.shape.states; ++i) {  // the net sees no shocks on a barrier
      const Limits& limit = model_.limits[i];
      if (limit.reflects)
        pace = select(pass_.x[i] <= limit.lowest || pass_.x[i] >= limit.highest, pace * 1e3, pace);
    }
    const P step = move / pace;
    return model_.shape.timed ? min(step, model_.horizon - pass_.x[model_.shape.time()]) : step;
  }

  /// Shock k gets the drift `lean` times V's slope along it. Returns V after a jump, or V itself.
  P move(P dt, P lean = 0) {
    P* x = pass_.x.data();
    P value = pass_.value();
    for (Index i = 0; i < moves_.size(); ++i) moves_[i] = pass_.drift(i) * dt;
    for (Index k = 0; k < model_.shape.shocks; ++k) {
      const P shock = sqrt(dt) * pack_of<T>([&](Index lane) { return streams[lane].normal(); }) +
                      select(lean != 0, lean * pass_.here().slope(k) * dt, 0);
      for (Index i = 0; i < moves_.size(); ++i) moves_[i] += pass_.volatility(i, k) * shock;
    }
    P chance =
        pass_.jumps.empty() ? 0 : pack_of<T>([&](Index lane) { return streams[lane].uniform(); });
    for (const auto& jump : pass_.jumps) {
      const Mask<T> jumps = chance >= 0 && chance < jump.rate * dt;
      chance -= jump.rate * dt;
      for (Index i = 0; i < moves_.size(); ++i) x[i] = select(jumps, jump.after[i], x[i]);
      value = select(jumps, jump.pass.value(), value);
    }
    for (Index i = 0; i < moves_.size(); ++i) {
      const Limits& limit = model_.limits[i];
      x[i] = select(dt > 0, x[i] + moves_[i], x[i]);
      if (!limit.reflects) continue;
      x[i] = select(x[i] < limit.lowest, 2 * limit.lowest - x[i], x[i]);
      x[i] = select(x[i] > limit.highest, 2 * limit.highest - x[i], x[i]);
    }
    model_.confine(x);
    return value;
  }

 private:
  const AnyModel<T>& model_;
  BellmanPass<T>& pass_;
  Index inputs_;
  Buffer<P> moves_;
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb
