// The forms that suit a model, and the inputs that its net gets.
#pragma once

#include <manynets/control/kinks.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// The model's features, and inputs for what a smooth net fits badly: the last stretch before a
/// limit or the horizon, and a state that spans orders of magnitude. All run from about -1 to 1.
template <Real T>
Buffer<Input> choose_inputs(const Setting<T>& setting) {
  const ModelShape& shape = setting.model.shape;
  const Domain<T>& domain = setting.domain;
  Buffer<Input> inputs = setting.guess.form.inputs;
  for (Index i = 0; takes_more_inputs(setting.guess.net) && i < shape.regime(); ++i) {
    const auto bends = [&](const Partial& p) {
      return p.second >= 0 && (p.first == i || p.second == i);
    };
    bool has_edge = false;
    for (const auto& [coordinate, at, inwards] : domain.edges) {
      if (coordinate != i || setting.model.limits[i].reflects) continue;
      has_edge = true;
      const double width = inwards * 0.01 * domain.span(i);
      inputs.push_back({Input::nearness, i, at, width});
      if (i < shape.states && std::ranges::none_of(shape.partials, bends))
        inputs.push_back({Input::root, i, at, width});
    }
    if (!has_edge && domain.is_scale(i) && domain.high[i] > 5 * domain.low[i])
      inputs.push_back({Input::logarithm, i, 0, domain.low[i] / 4});
  }

  const Points points = domain.few(512);
  Buffer<Pack<T>> x(points.rows()), still(points.rows());
  Buffer<Bent<T>> parts(2 + shape.features);
  Eigen::MatrixXd raw(points.cols(), inputs.size());
  each_pack(points, x, [&](Index first, Index count) {
    setting.model.ingredients(x.data(), still.data(), parts.data());
    for (Index j = 0; j < inputs.size(); ++j)
      inputs[j].raw(x.data(), still.data(), &parts[2]).value.value.store(&raw(first, j), count);
  });
  for (Index j = 0; j < inputs.size(); ++j) {
    const double low = quantile(raw.col(j), 0.02), high = quantile(raw.col(j), 0.98);
    if (!std::isfinite(high - low)) continue;
    inputs[j].centre = (low + high) / 2;
    if (high - low > 1e-9 * std::abs(high)) inputs[j].gain = 2 / (high - low);
  }
  return inputs;
}

/// The same function with inputs that stretch the scale around a point, as a finer mesh would.
template <Real T>
ValueFunction focused(const Setting<T>& setting, ValueFunction function,
                      const Eigen::VectorXd& point, double share) {
  for (Index i = 0; i < setting.model.shape.states; ++i) {
    if (!setting.domain.moves[i]) continue;
    const Input input{Input::logarithm,       i, point[i], share * setting.domain.span(i), 0,
                      2 / std::log(1 / share)};
    function = function.with(input, setting.model.shape.features);
  }
  return function;
}

/// In the order of preference, without their inputs.
template <Real T>
std::vector<Form> possible_forms(Setting<T>& setting) {
  constexpr Index most_in_quadratic = 32;
  const ModelShape& shape = setting.model.shape;
  const Survey& s = setting.at_guess;
  Form form{.on_guess = shape.has_guess, .unit = setting.guess.form.unit};
  if (shape.has_guess && !shape.has_unit)
    form.on_guess = find_kink(setting, setting.guess, setting.of_guess.pass()).size() == 0;

  std::vector<Form> forms;
  const bool one_sign = (s.value.array() > 0).all() || (s.value.array() < 0).all();
  if (form.on_guess && !shape.has_unit && one_sign)
    forms.push_back({.on_guess = true, .unit = Form::guess, .exponential = true});

  // The residual over rho is about the size of the correction that V needs.
  const Eigen::VectorXd needed = s.residual.cwiseQuotient(s.unit) / -setting.model.pace();
  const double size = quantile(s.value.cwiseQuotient(s.unit).cwiseAbs(), 0.8);
  form.scale = quantile(needed.cwiseAbs(), 0.7);
  if (form.scale == 0) form.scale = quantile(needed.cwiseAbs(), 1);
  if (size > 0 && shape.has_guess)
    form.scale =
        form.on_guess && form.scale < 2 * size ? std::max(form.scale, 0.1 * size) : 2 * size;
  if (!(form.scale > 0) || !std::isfinite(form.scale)) form.scale = 1;
  forms.push_back(form);
  if (shape.features <= most_in_quadratic && !shape.stops) {
    Form quadratic = form;  // which spares a net in many states most of its work
    quadratic.quadratic = true;
    forms.insert(setting.domain.moving() > 2 ? forms.begin() : forms.end(), quadratic);
  }
  if (shape.has_unit) {
    form.exponential = true;
    form.scale = std::copysign(form.scale, quantile(needed, 0.5));
    forms.push_back(form);
  }
  return forms;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb
