// Descriptions as text and as values.
#pragma once

#include <manynets/runtime.hpp>

#include "support/fleets.hpp"

namespace rt = mn::runtime;

TEST_CASE("a net is the same from text, from values and from its type") {
  using Typed = mn::Sequential<3, mn::Dense<4, mn::Relu>, mn::Residual<mn::LayerNorm, mn::Gru<4>>,
                               mn::Dense<1>>;
  const mn::Architecture typed = Typed::architecture({3, 4, 4, 1});
  const rt::Net nets[] = {rt::Net(typed.summary()),
                          rt::Net(" 3,Dense 4 ReLU,\n residual(layernorm,gru 4), dense 1 none"),
                          rt::Net(3, {{"dense", 4, "relu"},
                                      {.kind = "residual", .layers = {{"layernorm"}, {"gru", 4}}},
                                      {"dense", 1}})};
  for (const rt::Net& net : nets) {
    CHECK(net.summary() == "3, dense 4 relu, residual 4 (layernorm 4, gru 4), dense 1");
    CHECK(net.architecture().parameters == 16 + 8 + 120 + 5);
    CHECK(net.architecture().state() == typed.state());
    CHECK(mn::detail::row_footprint(net.architecture()) == mn::detail::row_footprint(typed));
  }
}

TEST_CASE("a wrong description names its fault") {
  const std::pair<std::string, const char*> nets[] = {
      {"", "starts with, is nothing"},
      {"dense 3", "is \"dense\", but must be a number"},
      {"3", "must start with a comma"},
      {"3, dense 2,", "must start with a layer"},
      {"3, conv 2", "must be one of: dense rnn gru lstm layernorm residual"},
      {"3, dense", "width of a dense layer is 0"},
      {"3, dense 2.5", "whole number from 1 to 1048576"},
      {"3, dense 99999999999999999999", "whole number"},
      {"3, dense 2 gelu", "must be one of: none tanh relu sigmoid softplus silu"},
      {"3, lstm 2 relu", "activation of a lstm layer"},
      {"3, dense 2 tanh dense 1", "is \"dense 1\", but must start with a comma or the end"},
      {"3, layernorm 4", "that of its input, 3"},
      {"3, residual", "must be at least 1"},
      {"3, residual (dense 2)", "last width within a residual is 2"},
      {"3, residual (dense 3", "closing bracket"},
      {"3, dense 3 (dense 3)", "only a residual holds others"}};
  for (const auto& net : nets) CHECK_REFUSED(net.second, rt::Net(net.first));
  std::string deep = "1, ";
  for (int i = 0; i < 100'000; ++i) deep += "residual (";
  CHECK_REFUSED("at most 128", rt::Net(deep));
  CHECK_REFUSED("at least 1", rt::Net(3, {}));

  CHECK_REFUSED("must be one of: Mse Mae Huber", rt::Loss("hinge"));
  CHECK_REFUSED("Mse takes no more numbers", rt::Loss("Mse 2"));
  CHECK_REFUSED("Huber.delta is -1", rt::Loss("Huber -1"));
  CHECK_REFUSED("must be a number", rt::Loss("Quantile 0,5"));
  CHECK_REFUSED("must be one of: Adam AdamW Sgd", rt::Optimizer("Lion"));
  CHECK_REFUSED("Adam has only learning_rate beta1", rt::Optimizer("Adam momentum=0.9"));
  CHECK_REFUSED("must be a number", rt::Optimizer("Sgd momentum=[0.9"));
}

TEST_CASE("losses and optimizers keep every digit through their summaries") {
  CHECK(rt::Loss(mn::Quantile{{0.1, 1.0 / 3}}).summary() == "Quantile 0.1 0.3333333333333333");
  CHECK(rt::Loss("huber").summary() == "Huber 1");
  const rt::Optimizer sgd = mn::Sgd{.learning_rate = {0.1, 0.1 + 0.2}, .momentum = 0.9};
  CHECK(sgd.summary() == "Sgd learning_rate=[0.1 0.30000000000000004] momentum=0.9 weight_decay=0");
  CHECK(rt::Optimizer(sgd.summary()).setting("learning_rate") == mn::PerModel{0.1, 0.1 + 0.2});
}
