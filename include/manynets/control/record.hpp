// A value function at rest. The fleet's weights hold the net as the caller shaped it. Its row of
// `FleetStorage::forms` holds the rest, and files store that row, so its layout never changes:
//
//   1; the form's six fields; the numbers of features, coordinates and inputs
//   a point, and what the model's formulas give there
//   six fields for each input
//   for each unit of the first layer, its weights of the inputs after the features
//   the quadratic's coefficients
#pragma once

#include <manynets/control/form.hpp>

namespace manynets::inline MANYNETS_ISA::detail::hjb {

/// Numbers that differ between two models, or two rows of constants.
template <Real T>
std::array<double, 5> signature(const AnyModel<T>& model, const double* point) {
  const ModelShape& shape = model.shape;
  Buffer<Pack<T>> x(shape.coordinates()), a(shape.controls, 0.37),
      motion((1 + shape.shocks) * x.size());
  Buffer<Bent<T>> parts(2 + shape.features);
  std::copy_n(point, x.size(), x.data());
  model.ingredients(x.data(), motion.data(), parts.data());
  model.motion(x.data(), a.data(), motion.data());
  double features = 0, moves = 0;
  for (Index j = 2; j < parts.size(); ++j)
    features += std::abs(parts[j].value.value[0]) * std::sqrt(j);
  for (Index j = 0; j < motion.size(); ++j) moves += std::abs(motion[j][0]) * std::sqrt(j + 1);
  for (Index j = 0; j < shape.jumps; ++j)
    moves += model.jump(x.data(), a.data(), j, motion.data())[0];
  const Pack<T> guess = parts[0].value.value;
  const Pack<T> ends =
      model.stopping_value(x.data(), motion.data()).value.value + model.terminal_value(x.data());
  return {guess[0], parts[1].value.value[0], features, moves + model.pace(),
          (model.reward(x.data(), a.data(), guess) + ends)[0]};
}

/// Calls `visit(own, stored)` with the places of each weight in the function's net and in the
/// fleet's. The second is -1 for an input after the features. The fleet's layers may be wider.
inline void match_weights(const Architecture& own, const Architecture& stored,
                          Callable<void(Index, Index)> visit) {
  for (Index at = 0, to = 0, layer = 0; layer < std::ssize(own.layers); ++layer) {
    const auto &from = own.layers[to_size(layer)].tensors,
               &into = stored.layers[to_size(layer)].tensors;
    for (std::size_t t = 0; t < from.size(); to += into[t++].size()) {
      const Index columns = from[t].size() / from[t].rows, room = into[t].size() / into[t].rows;
      for (Index j = 0; j < from[t].size(); ++j)
        visit(at++, j % columns < room ? to + j / columns * room + j % columns : -1);
    }
  }
}

/// The model must be bound to k.
template <Real T, Real U>
void store(const ValueFunction& function, const AnyModel<U>& model, FleetStorage<T>& fleet,
           Index k) {
  const Form& form = function.form;
  const Index features = model.shape.features;
  Buffer<double> row, point(model.shape.coordinates());
  const auto add = [&](auto... numbers) { (row.push_back(static_cast<double>(numbers)), ...); };
  add(1, form.on_guess, form.unit, form.scale, form.exponential, form.quadratic, form.floor);
  add(features, point.size(), form.inputs.size());
  model.draw(model.batch / 3, Random(), point.data());
  for (const double x : point) add(x);
  for (const double x : signature(model, point.data())) add(x);
  for (const Input& in : form.inputs)
    add(in.kind, in.source, in.origin, in.width, in.centre, in.gain);

  const Index end =
      row.size() + (form.inputs.size() - features) * fleet.architecture.layers[0].width;
  std::fill_n(fleet.weights(k), fleet.architecture.parameters, T(0));
  match_weights(function.net, fleet.architecture, [&](Index own, Index stored) {
    if (stored < 0) return add(function.weights[own]);
    fleet.weights(k)[stored] = static_cast<T>(function.weights[own]);
  });
  row.resize(end);
  for (Index j = function.net.parameters; j < function.weights.size(); ++j)
    add(function.weights[j]);
  fleet.allocate_forms(row.size());
  fleet.mark_trained(k);
  std::ranges::copy(row, fleet.form_of(k));
}

/// A net that `solve` has not left a form for has the plain one. If `same_problem`, the model must
/// be the one that was solved.
template <Real T, Real U>
ValueFunction restore(const FleetStorage<T>& fleet, Index k, const AnyModel<U>& model,
                      bool same_problem) {
  const ModelShape& shape = model.shape;
  const auto expect = [](bool holds) {
    require(holds, "the problem", "not the one that this model was solved for",
            "must have the same formulas, and its row of constants at the model's position");
  };
  Index at = 1;
  const auto next = [&] { return expect(at < fleet.form_size()), fleet.form_of(k)[at++]; };
  const auto below = [&](Index end) {
    const double x = next();
    expect(x >= 0 && x < static_cast<double>(end));
    return static_cast<Index>(x);
  };

  Form form = plain_form(shape, model.horizon);
  if (fleet.solved(k)) {
    form = {below(2) > 0, static_cast<Form::Unit>(below(3)), next(), below(2) > 0, below(2) > 0,
            next()};
    expect(next() == static_cast<double>(shape.features));
    expect(next() == static_cast<double>(shape.coordinates()));
    form.inputs.resize(below(fleet.form_size()));
    expect(form.inputs.size() == shape.features ||
           (form.inputs.size() > shape.features && takes_more_inputs(fleet.architecture)));
    Buffer<double> point(shape.coordinates());
    for (double& x : point) x = next();
    for (const double now : signature(model, point.data())) {
      const double then = next();
      expect(!same_problem || !(std::abs(now - then) > 1e-7 * std::abs(then)));
    }
    for (Input& in : form.inputs) {
      const auto kind = static_cast<Input::Kind>(below(Input::root + 1));
      in = {kind,   below(kind == Input::feature ? shape.features : point.size()),
            next(), next(),
            next(), next()};
    }
  }
  ValueFunction function(std::move(form), fleet.architecture);
  match_weights(function.net, fleet.architecture, [&](Index own, Index stored) {
    function.weights[own] = stored >= 0 ? fleet.weights(k)[stored] : fleet.solved(k) ? next() : 0;
  });
  for (Index j = function.net.parameters; j < function.weights.size(); ++j)
    function.weights[j] = next();
  return function;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::hjb
