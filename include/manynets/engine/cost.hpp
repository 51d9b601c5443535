// The shape of a training step, and rough cycles that one crew spends on it. They were fitted to
// timings of many nets and batch sizes, and serve only to compare one use of the lanes with
// another.
#pragma once

#include <manynets/engine/forms.hpp>
#include <manynets/engine/report.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

/// One training step of one model. Nothing in it depends on the data or on the threads.
struct StepShape {
  Index batch = 1;  // independent samples
  Index rows = 1;   // time steps, or planes of derivatives, in each
  bool planes = false;
  bool units = false;     // `Layout::Samples` puts the model's units in the lanes
  bool mixed = false;     // `Layout::Models` may put several units of each model in the lanes
  bool bfloat16 = false;  // with `units`, the wide products round their operands
};

/// The parameters that each row is multiplied by.
inline double multiplied(const Architecture& net) {
  return static_cast<double>(net.parameters - looked_up(net));
}

/// A pack's weights and rows take `lanes` times the cache that one model's do.
template <Real T>
double cost_of_models(const Architecture& net, StepShape step) {
  const auto parameters = static_cast<double>(net.parameters);
  const auto inputs = static_cast<double>(net.inputs());
  const auto units = static_cast<double>(row_footprint(net)) - inputs;
  const auto rows = static_cast<double>(step.rows);
  const double kibibytes = parameters * sizeof(Pack<T>) / 1024;
  const double spill = kibibytes > 192 ? 1.7 : kibibytes > 128 ? 1.2 : 1;
  const auto slots = static_cast<double>(std::min<Index>(step.batch, 32));
  // Only with the widest packs do a microbatch's rows outgrow the first cache.
  const double misses = sizeof(Pack<T>) < 64 ? 0.85 : slots * rows * units > 1024 ? 1.25 : 1;
  const double row = (2 * multiplied(net) + 12 * units + 3 * inputs) * misses + 16 * lanes<T>;
  return spill * (static_cast<double>(step.batch) * rows * row + 10 * parameters + 700);
}

template <Real T>
double cost_of_samples(const Architecture& net, StepShape step) {
  const auto parameters = static_cast<double>(net.parameters);
  const auto units = static_cast<double>(row_footprint(net));
  const auto slots = static_cast<double>(groups_of(lanes<T>, step.batch));
  // A sequence's gradient is summed over the lanes once for all its steps.
  const double row =
      (2.15 * multiplied(net) + 12 * units + 16 * lanes<T>)*(net.state() > 0 ? 0.82 : 1);
  return slots * static_cast<double>(step.rows) * row + 12 * parameters / lanes<T> + 8 * units +
         500;
}

/// Padding costs as much as units do, so this counts packs.
template <Real T>
double cost_of_units(const Architecture& net, StepShape step, LaneUse<T> use) {
  const auto weights = static_cast<double>(packed_offsets(net, use.share()).back());
  const double products = weights - static_cast<double>(use.packs(looked_up(net)));
  double values = 0;
  for (const LayerShape& layer : net.layers) {
    const Index packs = use.packs(layer.width) * (1 + layer.tape / layer.width);
    values += static_cast<double>(packs);
  }
  const double spill = products * sizeof(Pack<T>) > 128 * 1024 ? 1.25 : 1;
  const double row = 1.85 * products + 8 * values + 24 * static_cast<double>(use.models);
  const auto passes = static_cast<double>(groups_of(use.models > 1 ? 32 : 64, step.batch));
  return spill * (static_cast<double>(step.batch) * static_cast<double>(step.rows) * row +
                  passes * (4 * products + 600) + 9 * weights + 100);
}

template <Real T>
MANYNETS_NOINLINE double step_cost(const Architecture& net, StepShape step, LaneUse<T> use) {
  return use.sample_lanes                 ? cost_of_samples<T>(net, step)
         : use == LaneUse<T>::of_models() ? cost_of_models<T>(net, step)
                                          : cost_of_units<T>(net, step, use);
}

/// Whether the net has a matrix that bfloat16 would make faster, at this many rows.
template <Real T>
bool gains_from_bfloat16(const Architecture& net, StepShape step) {
  constexpr Index least_rows = 16;  // to repay the rounding of the weights
  if (!native::HasPairs<native::Vector<T>> || !native::cpu_has_pairs()) return false;
  return step.batch >= groups_of(step.rows, least_rows) &&
         std::any_of(net.layers.begin(), net.layers.end(), [](const LayerShape& layer) {
           return !encodes(layer) && layer.width >= least_rounded &&
                  (layer.inputs >= least_rounded || layer.state > 0);
         });
}

/// Completes a step's shape, for a net that has these `forms`.
template <Real T>
MANYNETS_NOINLINE StepShape with_forms(const Architecture& net, StepShape step, Forms forms,
                                       Precision precision = Precision::Full) {
  step.mixed = forms.mixed;
  step.bfloat16 =
      precision == Precision::Bfloat16 && forms.units && gains_from_bfloat16<T>(net, step);
  step.units =
      forms.units && (!forms.samples || step.batch == 1 || step.bfloat16 ||
                      step_cost(net, step, LaneUse<T>::of_units()) < step_cost<T>(net, step, {}));
  return step;
}

}  // namespace manynets::inline MANYNETS_ISA::detail
