// Fleets with keys, fleets of first layers, and models that move between trainers.
#pragma once

#include "support/rig.hpp"

TEST_CASE("A key decides its model's id, and goes where the model does") {
  static_assert(mn::key_id("foobar") == 0x85944171F73967E8);  // from the authors of FNV
  using Fleet = mn::Fleet<Cells, double>;
  const Fleet fleet(2, {.seed = 3, .keys = {"tea", "jam"}}), rice(1, {.keys = {"rice"}});
  const Fleet alone(1, {.seed = 3, .first_id = mn::key_id("jam")});
  CHECK(same_bits(fleet[1].parameters(), alone[0].parameters()));
  const Fleet turned = fleet.select({1, 0}), all = Fleet::join({&turned, &rice});
  CHECK(all.keys() == std::vector<std::string>{"jam", "tea", "rice"});
  CHECK(all.find(mn::key_id("rice")) == 2);
  CHECK(all.replicate(0, 2).keys().empty());
  CHECK_REFUSED("the key of two models is jam", all.append(fleet.select({1})));
  CHECK_REFUSED("the number of keys is 1", Fleet(2, {.keys = {"tea"}}));
  CHECK_REFUSED("not empty", Fleet(1, {.keys = {""}}));
}

TEST_CASE("A fleet of first layers has their weights, and must be of their type") {
  using Front = mn::Sequential<3, mn::Dense<2, mn::Tanh>>;
  const mn::Fleet<mn::Sequential<3, mn::Dense<2, mn::Tanh>, mn::Dense<3>>, double> fleet(2);
  const auto front = mn::first_layers<Front>(fleet);
  CHECK(same_bits(front.parameters(), fleet.parameters().leftCols(8)));
  CHECK_REFUSED("the other net", (mn::first_layers<mn::Sequential<3, mn::Dense<2>>>(fleet)));
}

TEST_CASE("A model that another trainer takes goes on as it would have") {
  const Examples tables = examples(3, 30);
  const mn::FitOptions options{
      .epochs = 2, .batch_size = 4, .split = mn::Split::last(0.2), .patience = 3};
  Rig whole(3), part(2);
  whole.trainer.fit(dataset(tables), options);
  mn::take_models(part.trainer, whole.trainer);
  whole.trainer.fit(dataset(tables), options);
  CHECK(part.trainer.fit(dataset({tables[0], tables[1]}), options)[1].epochs == 4);
  CHECK(same_bits(part.weights(), whole.weights().topRows(2)));
  CHECK_REFUSED("must be another", mn::take_models(part.trainer, part.trainer));
}
