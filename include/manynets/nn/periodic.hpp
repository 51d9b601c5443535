// Sines and cosines of each number, with learned frequencies.
#pragma once

#include <manynets/nn/encoder.hpp>

#include <ratio>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// sin(2 pi z) as an activation, with an absolute error of at most 2 epsilon.
struct SineOfTurns {
  static constexpr std::string_view name = "sine";
  static constexpr bool needs_input = true;
  static constexpr double turn = 2 * std::numbers::pi;

  template <class P>
  MANYNETS_INLINE static P value(P z) {
    const P r = fraction(z);
    return near_zero(max(-0.5 - r, min(0.5 - r, r)));  // the sine is symmetric about each peak
  }
  template <class P>
  MANYNETS_INLINE static std::array<P, 3> derivatives(P z, P y) {
    const P first = near_zero(0.25 - abs(fraction(z))) * turn;
    return {first, y * (-turn * turn), first * (-turn * turn)};
  }

 private:
  /// z less the nearest whole number. It is 0 for a z that has at most one bit after the point.
  template <Real T>
  MANYNETS_INLINE static Pack<T> fraction(Pack<T> z) {
    return select(abs(z) < Format<T>::rounder / 3, z - Format<T>::round(z), z * 0);
  }

  /// The Taylor series, for |r| <= 1/4.
  template <Real T>
  MANYNETS_INLINE static Pack<T> near_zero(Pack<T> r) {
    constexpr auto series = [] {
      std::array<double, Format<T>::single ? 6 : 11> c{turn};
      for (std::size_t i = 1; i < c.size(); ++i)
        c[i] = -c[i - 1] * turn * turn / static_cast<double>(2 * i * (2 * i + 1));
      return c;
    }();
    return r * polynomial(r * r, series);
  }
};

/// The linear part of a `Periodic`: z = c x for the sines, and c x + 1/4 for the cosines. With
/// `Shared`, all lanes have the same weights.
template <Real T, Index G, bool Shared>
struct Phases {
  using P = Pack<T>;

  MANYNETS_NOINLINE static void forward(const PlainPass<T>& pass) {
    each_run(pass, [&](Index row, Index at, Index cosines, Index count, P c, P x) MANYNETS_LAMBDA {
      const P z = c * x;
      z.store(pass.tape + at, count);
      (row < pass.rows ? z + 0.25 : z).store(pass.tape + cosines, count);
    });
  }

  /// From the slopes by z in dy, it finds dx, and leaves each row's slopes by c in the sines'
  /// place.
  MANYNETS_NOINLINE static void backward(const PlainPass<T>& pass) {
    each_run(pass,
             [&](Index /*row*/, Index at, Index cosines, Index count, P c, P x) MANYNETS_LAMBDA {
               const P slope = P::load(pass.dy + at, count) + P::load(pass.dy + cosines, count);
               (slope * x).store(pass.dy + at, count);
               (slope * c).store(pass.dy + cosines, count);
             });
    const Index size = pass.shape.encoding.size, columns = pass.shape.encoding.columns;
    for (Index row = 0; pass.dx && row < pass.all_rows; ++row) {
      const T* terms = pass.dy + row * pass.out + columns * size * G;
      for (Index i = 0; i < columns; ++i) {
        T sums[to_size(G)] = {};
        for (Index j = 0; j < size; ++j, terms += G) {
          for (Index m = 0; m < G; ++m) sums[m] += terms[m];
        }
        std::copy_n(sums, G, pass.dx + row * pass.in + i * G);
      }
    }
  }

 private:
  /// Calls `body(row, place of the sines, place of the cosines, count, c, x)` for as many of one
  /// input's frequencies as a pack holds.
  template <class Body>
  MANYNETS_INLINE static void each_run(const PlainPass<T>& pass, const Body& body) {
    constexpr Index side = share<T, G>;
    const Index size = pass.shape.encoding.size, columns = pass.shape.encoding.columns;
    for (Index i = 0; i < columns; ++i) {
      for (Index j = 0; j < size; j += side) {
        const Index unit = i * size + j, count = side == 1 ? G : std::min(side, size - j) * G;
        const P c = Shared ? P(pass.weights[unit]) : P::load(pass.weights + unit * G, count);
        for (Index row = 0, rows = pass.all_rows; row < rows; ++row) {
          const Index at = row * pass.out + unit * G;
          body(row, at, at + columns * size * G, count, c, spread(pass.x + row * pass.in + i * G));
        }
      }
    }
  }

  MANYNETS_INLINE static P spread(const T* group) {
    if constexpr (G == lanes<T>) {
      return P::load(group);
    } else {
      return *reinterpret_cast<const Group<T, G>*>(group);
    }
  }
};

using DefaultScale = std::ratio<3, 10>;

/// A `Periodic` whose sizes stand in its shape. The sine runs over whole rows, and the inputs that
/// pass through then overwrite their places.
struct AnyPeriodic : Encoder {
  static constexpr std::string_view name = "periodic";

  MANYNETS_NOINLINE static void encode(LayerShape& layer, const Encoding& given) {
    const Index size = Count(given.size).checked("the number of frequencies", 1, most_width);
    const Index columns = Count(given.columns == 0 ? layer.inputs : given.columns)
                              .checked("the columns of a periodic layer", 1, layer.inputs);
    require(given.categories.empty(), "a periodic layer's categories", "given",
            "it takes only columns and scale");
    double scale = given.scale == 0 ? double{DefaultScale::num} / DefaultScale::den : given.scale;
    require(scale >= 1e-30 && scale <= 1e30, "the scale of a periodic layer", scale,
            "must be from 1e-30 to 1e30");
    std::istringstream printed(text(scale));  // so that the net's summary describes it exactly
    printed.imbue(std::locale::classic());
    printed >> scale;
    layer.tape = layer.width = Count(layer.inputs + columns * (2 * size - 1))
                                   .checked("the width of a periodic layer", 1, most_width);
    layer.tensors = {{"weight", columns, size, scale, 0, true}};
    layer.encoding = {.size = size, .columns = columns, .scale = scale};
  }

  template <class Pass>
  static void forward(const Pass& pass) {
    const PlainPass<typename Pass::Value::Scalar> plain(pass);
    const Passing rest = passing(pass);
    PhasesOf<Pass>::forward(plain);
    activate_planes<SineOfTurns>(pass, pass.tape);
    plain.pass_on(rest.from, rest.to, rest.count);
  }

  template <class Pass, class Sink>
  static void backward(const Pass& pass, const Sink& sink) {
    const PlainPass<typename Pass::Value::Scalar> plain(pass);
    const Passing rest = passing(pass);
    plain.pass_back(rest.from, rest.to, rest.count);
    activate_planes_backward<SineOfTurns>(pass, pass.tape);
    PhasesOf<Pass>::backward(plain);
    const Index count = groups_of(lanes<typename Pass::Value::Scalar>, rest.to / 2);  // of packs
    sink.sum(pass.offset, block(pass.dy, plain.all_rows, count, Index{pass.width}));
  }

 private:
  template <class Pass, class T = typename Pass::Value::Scalar>
  using PhasesOf = Phases<T, group_of<T, decltype(Pass::width)>, Real<typename Pass::Weight>>;

  struct Passing {
    Index from, to, count;
  };

  template <class Pass>
  static Passing passing(const Pass& pass) {
    constexpr Index group = group_of<typename Pass::Value::Scalar, decltype(pass.width)>;
    const Encoding& own = pass.shape->encoding;
    return {own.columns * group, 2 * own.columns * own.size * group,
            (pass.shape->inputs - own.columns) * group};
  }
};

}  // namespace detail

/// Gives sin(2 pi c x) for each of its first `Columns` inputs x and each of that input's learned
/// frequencies c, then the cosines in the same order, and then its other inputs as they are. With
/// `Columns` 0 it takes all.
///
/// `weight` has a row of frequencies for each input. They start uniform on +-`Scale`.
template <int Frequencies, int Columns = 0, class Scale = detail::DefaultScale>
struct Periodic : detail::AnyPeriodic {
  static_assert(Frequencies > 0 && Columns >= 0 && Scale::num > 0,
                "manynets: Periodic takes the number of frequencies, how many inputs get them, and "
                "a scale above 0, such as Periodic<8, 3, std::ratio<1, 10>>");

  static constexpr int width_after(int inputs) {
    return inputs + (Columns > 0 ? Columns : inputs) * (2 * Frequencies - 1);
  }

  static void nest(LayerShape& layer, detail::Nested /*tag*/) {
    encode(layer, {.size = Frequencies,
                   .columns = Columns,
                   .scale = static_cast<double>(Scale::num) / Scale::den});
  }
};

}  // namespace manynets::inline MANYNETS_ISA
