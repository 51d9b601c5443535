// Refuses a trainer's settings where they do not fit its net or its optimizer.
#pragma once

#include <manynets/engine/penalties.hpp>
#include <manynets/loss/loss.hpp>

namespace manynets::inline MANYNETS_ISA::detail {

MANYNETS_NOINLINE inline void check_frozen(const Numbers& layers, const Architecture& net) {
  const auto depth = static_cast<double>(net.layers.size());
  for (const double layer : layers) {
    require(layer >= 0 && layer < depth && layer == std::floor(layer), "a layer in frozen", layer,
            "must be a whole number from 0 and below ", depth);
  }
  Index frozen = 0;
  for (Index i = 0; i < std::ssize(net.layers); ++i) frozen += contains(layers, i);
  require(frozen < std::ssize(net.layers), "frozen", "every layer", "at least one must train");
}

/// Refuses regularisers that do not fit the net or the optimizer.
MANYNETS_NOINLINE inline void check_regularizers(const TrainerOptions& options,
                                                 const Architecture& net, Index models,
                                                 std::string_view optimizer, bool has_step_size) {
  check_frozen(options.frozen, net);

  const bool pulls = any_above_zero(options.pull, models);
  const bool groups = any_above_zero(options.group_lasso, models);
  if (pulls || !options.anchor.empty()) check_anchor(options.anchor, net);
  const LayerShape& first = net.layers[0];
  require(!groups || (first.layers.empty() && !encodes(first) && !first.tensors.empty() &&
                      first.tensors[0].columns == first.inputs),
          "the first layer", first.kind,
          "group_lasso needs one that begins with a column for each input");
  require(!groups || !contains(options.frozen, 0), "layer 0", "frozen", "group_lasso acts on it");
  require(has_step_size || !(pulls || groups || any_above_zero(options.l1, models)),
          "the optimizer", optimizer, "l1, group_lasso and pull need one that has a step_size");
}

/// Refuses any setting of a trainer that does not fit these models.
template <class L, Optimizer O>
MANYNETS_NOINLINE void check_training(const L& loss, const O& optimizer,
                                      const TrainerOptions& options, const Architecture& net,
                                      Index models) {
  check_loss(loss, net.outputs());
  as_chosen(optimizer, [&]<class Own>(const Own& own) {
    check_settings(own, Own::name, models);
    check_options(options, models);
    check_regularizers(options, net, models, Own::name, HasStepSize<Own>);
  });
}

}  // namespace manynets::inline MANYNETS_ISA::detail
