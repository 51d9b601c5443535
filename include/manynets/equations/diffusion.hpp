// Terms whose residual uses the generator of a diffusion.
#pragma once

#include <manynets/equations/term_pass.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

template <class Drift, class Volatility>
struct Diffusion {
  Index shocks;
  Drift drift;
  Volatility volatility;
};

inline Index checked_shocks(Count shocks) {
  return shocks.checked("the number of shocks", 0, 1 << 16);
}

/// The planes of `J`, and the generator as one more.
template <class J>
struct AndGenerator {
  static constexpr auto planes = J::planes;
  static constexpr int size = J::size + 1, inputs_needed = J::inputs_needed;
};

/// The generator's pass takes the drift and the volatility as its inputs' planes. They may come
/// from the net's own outputs, so a first pass gives those, with the derivatives that were listed.
/// The backward pass goes through both.
template <class Net, Real T, class W, class Part>
class DiffusionPass : public TermPoints<T, W, Part> {
  using P = Pack<T>;
  using Weight = WeightOf<T, W>;
  using Base = TermPoints<T, W, Part>;
  using J = typename Part::Listed;
  using Seen = Outputs<T, J>;
  using Process = decltype(Part::process);

  static constexpr bool drift_sees =
      !std::invocable<const decltype(Process::drift)&, Values<T>, Values<T>, Index>;
  static constexpr bool volatility_sees =
      !std::invocable<const decltype(Process::volatility)&, Values<T>, Values<T>, Index, Index>;
  static constexpr bool feeds_back = drift_sees || volatility_sees,
                        two_passes = feeds_back || J::size > 1;

 public:
  using Base::slots;
  static constexpr bool differentiates = true;

  DiffusionPass(const Architecture& architecture, const Part& part, Index most_points)
      : Base(part, architecture.inputs()),
        first_(architecture),
        second_(architecture, part.process.shocks) {
    const Index most = lane_use<T, W>.packs(std::min(most_points, this->size()));
    if (feeds_back) second_.want_input_slopes();
    if (two_passes) first_.reserve(1, most);
    second_.reserve(1, most);
    seen_.resize((J::size + 1) * most * outputs());
  }

  DiffusionPass& net() { return *this; }
  Index outputs() const { return second_.outputs(); }
  void freeze(const Numbers& layers) { first_.freeze(layers), second_.freeze(layers); }

  MANYNETS_NOINLINE void forward(const Weight* weights, const Random* streams, Index first,
                                 Index count) {
    this->draw(streams, first, count, second_.input());
    const Index plane = slots() * outputs();
    if constexpr (two_passes) {
      std::copy_n(second_.input(), slots() * second_.inputs(), first_.input());
      J::seed(first_.input(), slots(), first_.inputs());
      first_.begin({1, slots()});
      first_.forward(weights);
      std::copy_n(first_.output(), J::size * plane, seen_.data());
    }
    each_seed(-1, [&](Index /*slot*/, Index at, const Dual<T, J::size>& seed)
                      MANYNETS_LAMBDA { second_.input()[at] = seed.value; });
    second_.begin({1, slots()});
    second_.forward(weights);
    std::copy_n(second_.output(), plane, seen_.data());
    std::copy_n(second_.output() + plane, plane, seen_.data() + J::size * plane);
  }

  MANYNETS_INLINE auto residuals(Index slot, Index output) {
    using All = typename Part::Jet;
    return as_array<Dual<T, All::size>>(this->part().residual(
        this->point(second_.input(), slot),
        Outputs<T, All>(seen_.data() + slot * outputs(), slots() * outputs(), outputs(), output),
        this->constants()));
  }

  void set_slopes(Index slot, Index output, const Array<P, J::size + 1>& slopes) {
    const Index plane = slots() * outputs(), at = slot * outputs() + output;
    const auto own = [&](Index p) { return select(this->weight(slot) > 0, slopes[p], 0); };
    P* by_second = second_.output_slopes() + at;
    by_second[0] = own(0);
    by_second[plane] = own(J::size);
    for (Index k = 0; k < this->part().process.shocks; ++k) by_second[(2 + k) * plane] = 0;
    for (Index p = 0; two_passes && p < J::size; ++p) {
      first_.output_slopes()[p * plane + at] = p == 0 ? P(0) : own(p);
    }
  }

  /// `samples` is as in `Workspace`.
  void backward(const Weight* weights, const LaneSink<T>& to, auto... samples) {
    both([&](auto& net, bool more) {
      net.backward(weights, LaneSink<T>{to.gradient, to.add || more}, samples...);
    });
  }

 private:
  /// Calls `use(slot, place among the inputs' planes, number)` for the drift and the volatility,
  /// with slopes by the planes of one output.
  template <class Use>
  MANYNETS_INLINE void each_seed(Index output, const Use& use) {
    const Process& process = this->part().process;
    const Index inputs = second_.inputs(), plane = slots() * inputs;
    const Values<T> c = this->constants();
    for (Index slot = 0; slot < slots(); ++slot) {
      const Values<T> x = this->point(second_.input(), slot);
      const Seen u(seen_.data() + slot * outputs(), slots() * outputs(), outputs(), output);
      const auto call = [&](auto sees, const auto& formula, auto... indices)
                            MANYNETS_LAMBDA -> Dual<T, J::size> {
        if constexpr (sees) {
          return formula(x, u, c, indices...);
        } else {
          return formula(x, c, indices...);
        }
      };
      for (Index i = 0; i < inputs; ++i) {
        use(slot, plane + slot * inputs + i,
            call(std::bool_constant<drift_sees>{}, process.drift, i));
      }
      for (Index k = 0; k < process.shocks; ++k) {
        for (Index i = 0; i < inputs; ++i) {
          use(slot, (2 + k) * plane + slot * inputs + i,
              call(std::bool_constant<volatility_sees>{}, process.volatility, i, k));
        }
      }
    }
  }

  template <class Backward>
  void both(const Backward& backward) {
    backward(second_, false);
    for (Index output = 0; feeds_back && output < outputs(); ++output) {
      each_seed(output, [&](Index slot, Index at, const Dual<T, J::size>& seed) MANYNETS_LAMBDA {
        const P slope = second_.input_slopes()[at];
        for (Index p = 0; p < J::size; ++p) {
          first_.output_slopes()[(p * slots() + slot) * outputs() + output] +=
              select(slope == 0, 0, slope * seed.slopes[p]);
        }
      });
    }
    if constexpr (two_passes) backward(first_, true);
  }

  PointWorkspace<Net, T, W, J> first_;
  PointWorkspace<Net, T, W, GeneratorJet> second_;
  Buffer<P> seen_;  // the planes that the residual sees
};

template <Sampler Points, class Residual, class Process, class... Wanted>
struct DiffusionTerm {
  using Listed = detail::Jet<Wanted...>;
  using Jet = AndGenerator<Listed>;
  struct OwnPass {
    template <class Net, Real T, class W>
    using For = DiffusionPass<Net, T, W, DiffusionTerm>;
  };

  Points points;
  Residual residual;
  Process process;
  PerModel weight = 1;

  [[nodiscard]] DiffusionTerm weighted(PerModel factor) const {
    return {points, residual, process, std::move(factor)};
  }
  Index planes() const { return GeneratorJet::size + process.shocks; }
  static Index dimension(const Architecture& net) { return net.inputs(); }
};

}  // namespace detail

/// The process dx_i = drift(x, c, i) dt + sum over the shocks k of volatility(x, c, i, k) dW_k.
/// Either may take the net's outputs too, as in `drift(x, u, c, i)`.
template <class Drift, class Volatility>
detail::Diffusion<Drift, Volatility> diffusion(Count shocks, Drift drift, Volatility volatility) {
  return {detail::checked_shocks(shocks), std::move(drift), std::move(volatility)};
}

/// A term whose residual may use `u(generator)`: the expected rate of change of u under `process`.
template <Sampler Points, class Residual, class Drift, class Volatility,
          detail::IsDerivative... Wanted>
auto term(Points points, Residual residual, detail::Diffusion<Drift, Volatility> process,
          Wanted... /*wanted*/) {
  return detail::DiffusionTerm<Points, Residual, decltype(process), Wanted...>{
      std::move(points), std::move(residual), std::move(process)};
}

}  // namespace manynets::inline MANYNETS_ISA
