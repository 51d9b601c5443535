// How a net's output becomes a value function:
//
//   V = g + h link(net(z) + quadratic(z)).
//
// g is the guess or 0. h is a number times 1, the guess or the model's unit. The link is the
// identity, or e^n - 1 for a V that may differ from g by orders of magnitude. The inputs z are the
// model's features and some that the solver adds, each shifted and scaled.
#pragma once

#include <manynets/control/any_net.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// One input of the net. Files store the numbers of the kinds.
struct Input {
  enum Kind : std::uint8_t {
    feature = 0,
    coordinate = 1,
    regime = 2,     // 1 where the coordinate is `origin`
    logarithm = 3,  // asinh(d), which stretches the scale around the origin
    nearness = 4,   // ln(1 + d), which stretches the scale near a limit
    root = 5        // (d / (1 + d))^(3/2), which is how V leaves a limit that paths reach
  };

  Kind kind = feature;
  Index source = 0;              // the number of the feature or coordinate
  double origin = 0, width = 1;  // d = (coordinate - origin) / width
  double centre = 0, gain = 1;

  template <Real T>
  MANYNETS_INLINE Bent<T> raw(const Pack<T>* x, const Pack<T>* direction,
                              const Bent<T>* features) const {
    return kind == feature ? features[source] : own(x[source], direction[source]);
  }

 private:
  template <Real T>
  MANYNETS_NOINLINE Bent<T> own(Pack<T> x, Pack<T> speed) const {
    if (kind == regime) return select(x == origin, 1, 0);
    const Bent<T> d = moving<T>((x - origin) * (1 / width), speed * (1 / width));
    if (kind == logarithm) {
      const Pack<T> sign = select(d.value.value < 0, -1, 1);
      return log(d * sign + sqrt(d * d + 1)) * sign;
    }
    if (kind == nearness) return log(d + 1);
    if (kind != root) return d;
    const Bent<T> share = d / (d + 1);
    return share * sqrt(share + 1e-12);  // which keeps the slope finite on the limit
  }
};

struct Form {
  enum Unit : std::uint8_t { one = 0, guess = 1, own = 2 };  // files store these numbers

  bool on_guess = false;
  Unit unit = one;
  double scale = 1;
  bool exponential = false;
  bool quadratic = false;  // in the features, with coefficients that are trained as weights are
  double floor = 0;        // errors are relative to |V|, or to this times |h| if that is more
  Buffer<Input> inputs{};

  Index coefficients(Index features) const { return quadratic ? features * (features + 3) / 2 : 0; }
};

/// The model's own guess, unit and features, as they are.
inline Form plain_form(const ModelShape& shape, double horizon) {
  Form form{.on_guess = shape.has_guess,
            .unit = shape.has_unit    ? Form::own
                    : shape.has_guess ? Form::guess
                                      : Form::one};
  for (Index j = 0; j < shape.features; ++j) form.inputs.push_back({.source = j});
  if (shape.timed) form.inputs.push_back({Input::coordinate, shape.time(), horizon, horizon});
  for (Index r = 1; r < shape.regimes; ++r)
    form.inputs.push_back({Input::regime, shape.regime(), static_cast<double>(r)});
  return form;
}

struct ValueFunction {
  Form form;
  Architecture net;        // with all of the form's inputs
  Buffer<double> weights;  // the net's, and then the quadratic's

  /// V = g. `base` has an input for each feature.
  ValueFunction(Form own, const Architecture& base)
      : form(std::move(own)),
        net(with_inputs(base, form.inputs.size())),
        weights(net.parameters + form.coefficients(base.inputs())) {}

  /// The same function with one more input, whose weights are zero.
  ValueFunction with(const Input& input, Index features) const {
    Form wider = form;
    wider.inputs.push_back(input);
    ValueFunction more(std::move(wider), with_inputs(net, features));
    const Index columns = net.inputs(), first = columns * net.layers[0].width;
    for (Index j = 0; j < weights.size(); ++j)
      more.weights[j + std::min(j, first) / columns] = weights[j];
    return more;
  }

  /// Draws all layers but the last, so that V stays g. The first one's range is `spread` times
  /// the usual one.
  void draw_weights(Random random, double spread) {
    double* weight = weights.data();
    for (std::size_t i = 0; i + 1 < net.layers.size(); ++i) {
      for (const Tensor& tensor : net.layers[i].tensors) {
        for (Index j = 0; j < tensor.size(); ++j)
          *weight++ = tensor.centre + (i == 0 ? spread : 1) * tensor.bound * random.symmetric();
      }
    }
  }

  /// A sharp input starts without weights, so that it does no harm where it is not needed.
  void mute(Input::Kind kind) {
    for (Index j = 0; takes_more_inputs(net) && j < net.inputs() * net.layers[0].width; ++j) {
      if (form.inputs[j % net.inputs()].kind == kind) weights[j] = 0;
    }
  }
};

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb
