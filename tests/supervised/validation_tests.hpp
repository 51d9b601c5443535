// A model that cannot train says why.
#pragma once

#include "support/rig.hpp"

TEST_CASE("A failed model's reason names the row, the value and the rule") {
  Examples tables = examples(7, 9);
  tables[1].x(4, 2) = missing;
  tables[2].y(5, 1) = -infinity;
  tables[3].options.weights = {1, 1, infinity, 1, 1, 1, 1, 1, 1};
  tables[4] = example(0, 1);
  tables[5].y.setConstant(missing);
  tables[6].y(0, 0) = 1e200;
  Rig rig(7);
  SECTION("in fit") { rig.trainer.fit(dataset(tables)); }
  SECTION("in a caller's loop") {
    rig.trainer.backward(dataset(tables));
    rig.trainer.update();
  }
  const auto reason = [&](Index k) { return rig.trainer.outcome(k).reason(); };
  CHECK(reason(0).empty());
  CHECK(reason(1) == "row 4 has nan in input column 2, but an input must be finite");
  CHECK_THAT(reason(2), says("row 5 has -inf in target column 1"));
  CHECK_THAT(reason(3), says("row 2 has the weight inf"));
  CHECK_THAT(reason(4), says("no rows"));
  CHECK_THAT(reason(5), says("no training sample has a target"));
  CHECK_THAT(reason(6), says("loss became inf"));

  rig.trainer.reset();
  for (const mn::Outcome& outcome : rig.trainer.fit(dataset(examples(7, 9)))) {
    CHECK(outcome.reason().empty());
  }
}

TEST_CASE("Classes counted from 1 are told the rule") {
  DescribedFleet<> fleet(1, mn::runtime::Net("1, dense 3"));
  mn::Trainer trainer(fleet, mn::SoftmaxCrossEntropy{}, mn::Sgd{});
  trainer.backward(dataset({{noise(4, 1, 1), Eigen::Vector4d(1, 2, 3, 1)}}));
  trainer.update();
  CHECK(trainer.outcome(0).status == Status::BadData);
  CHECK(trainer.outcome(0).reason() ==
        "row 2 has 3 in target column 0, but a class must be a whole number from 0 to 2");
}
