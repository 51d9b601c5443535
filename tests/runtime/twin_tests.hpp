// What is described at run time gets the bits of its static twin.
#pragma once

#include <manynets/runtime/files.hpp>
#include <manynets/scale.hpp>

#include "description_tests.hpp"
#include "io/scratch.hpp"

#if defined(MANYNETS_TEST_C)
#include <manynets.h>
#endif

namespace {

using Described = mn::Fleet<rt::Net>;
using Plain =
    mn::Sequential<3, mn::Dense<19, mn::Tanh>, mn::Dense<7, mn::Relu>,
                   mn::Residual<mn::LayerNorm, mn::Dense<5, mn::Sigmoid>, mn::Dense<7, mn::Silu>>,
                   mn::Dense<2, mn::Softplus>>;
using Recurrent =
    mn::Sequential<3, mn::Rnn<7>, mn::Residual<mn::Lstm<3>, mn::Residual<mn::Gru<3>>, mn::Dense<7>>,
                   mn::Dense<2>>;
constexpr Index models = mn::Pack<float>::lanes + 1;

template <class Net>
Described twin_of(const mn::Fleet<Net>& fleet) {
  return Described(fleet.size(), rt::Net(fleet.architecture().summary()), {.seed = 7});
}

/// Tables with one target that is a class and a probability too.
mn::Dataset<float> labelled(Index targets) {
  Examples tables = examples(models, 41, 3);
  for (Example& table : tables) {
    table.y = (table.y.leftCols(targets).array() > 0).cast<double>().matrix().eval();
    table.y(2, 0) = missing;
  }
  return dataset<float>(tables);
}

template <class Net, class L, class O, class Data>
void check_twins(const L& loss, const O& optimizer, const mn::TrainerOptions& settings,
                 const Data& data, const mn::FitOptions& options) {
  auto typed = make_fleet<Net, float>(models);
  Described described = twin_of(typed);
  mn::Trainer expected(typed, loss, optimizer, settings);
  mn::Trainer trainer(described, rt::Loss(rt::Loss(loss).summary()),
                      rt::Optimizer(rt::Optimizer(optimizer).summary()), settings);
  const mn::Report wanted = expected.fit(data, options), got = trainer.fit(data, options);
  REQUIRE(wanted.count(Status::Finished) + wanted.count(Status::StoppedEarly) == models);
  CHECK(same_bits(wide(described.parameters()), wide(typed.parameters())));
  CHECK(same_bits(wide(trainer.moments(0)), wide(expected.moments(0))));
  CHECK(got[models - 1].loss == wanted[models - 1].loss);
  CHECK(same_bits(wide(described.predict(data).back()), wide(typed.predict(data).back())));
  CHECK(same_bits(wide(described[1].predict(noise(9, 3, 1))),
                  wide(typed[1].predict(noise(9, 3, 1)))));
}

}  // namespace

TEST_CASE("every layer, view, layout and regulariser gives the static net's bits") {
  const auto data = labelled(2);
  const mn::TrainerOptions all{.schedule = {.warmup = 3},
                               .clip_norm = 0.5,
                               .dropout = 0.2,
                               .l1 = 1e-3,
                               .group_lasso = 1e-3,
                               .frozen = {1}};
  const mn::AdamW adam{.learning_rate = VectorXd::LinSpaced(models, 0.001, 0.02).eval()};
  for (const Layout layout : layouts) {
    for (const mn::TrainerOptions& settings : {mn::TrainerOptions{}, {.frozen = {0}}, all}) {
      for (const Index batch : {1, 7, 100}) {
        const mn::FitOptions options{.epochs = 3,
                                     .batch_size = batch,
                                     .layout = layout,
                                     .standardize = mn::Standardize::InputsAndTargets,
                                     .split = mn::Split::last(0.2),
                                     .patience = 1};
        CAPTURE(to_string(layout), batch, settings.frozen.size(), settings.dropout[0]);
        check_twins<Plain>(mn::Huber{0.3}, adam, settings, data, options);
        check_twins<Recurrent>(mn::Huber{0.3}, adam, settings,
                               mn::series(data, {.truncation = batch}), options);
        check_twins<Recurrent>(mn::Huber{0.3}, adam, settings, mn::windows(data, {.length = 4}),
                               options);
      }
    }
  }
  check_twins<Plain>(
      mn::Huber{}, adam, {}, data,
      {.batch_size = 4, .threads_per_model = 3, .sharing = mn::Sharing::AveragedWeights});
}

// A static trainer for each pair would compile for long, so these use the own loop's two halves.
TEST_CASE("every loss and optimizer gives the static one's bits") {
  using Tiny = mn::Sequential<3, mn::Dense<2>>;
  const auto check = [](const auto& loss, const auto& optimizer, Index targets) {
    const auto data = labelled(targets);
    auto typed = make_fleet<Tiny, float>(models);
    Described described = twin_of(typed);
    mn::Trainer expected(typed, loss, optimizer);
    mn::Trainer trainer(described, rt::Loss(loss), rt::Optimizer(optimizer));
    for (int step = 0; step < 3; ++step) {
      CHECK(same_bits(trainer.backward(data), expected.backward(data)));
      trainer.update(), expected.update();
    }
    CHECK(expected.outcome(0).steps == 3);
    CHECK(same_bits(wide(described.parameters()), wide(typed.parameters())));
  };
  check(mn::Mse{}, mn::Sgd{.momentum = 0.5}, 2);
  check(mn::Mae{}, mn::Adam{}, 2);
  check(mn::Quantile{{0.1, 0.7}}, mn::Adam{}, 1);
  check(mn::GaussianLikelihood{}, mn::Adam{}, 1);
  check(mn::BinaryCrossEntropy{}, mn::Adam{}, 2);
  check(mn::SoftmaxCrossEntropy{}, mn::Adam{}, 1);
}

TEST_CASE("what a type would refuse at compile time is refused at run time") {
  const auto data = labelled(1);
  Described plain(models, rt::Net("3, dense 2 tanh, dense 2")),
      cells(models, rt::Net("3, rnn 2, dense 2"));
  mn::Trainer trainer(cells, rt::Loss("SoftmaxCrossEntropy"), rt::Optimizer("Adam"));
  const auto windows = mn::windows(data, {.length = 2});
  CHECK_REFUSED("not independent rows", trainer.fit(data));
  CHECK_REFUSED("need one with an rnn", plain.predict(windows));
  CHECK_REFUSED("takes labels",
                trainer.fit(windows, {.standardize = mn::Standardize::InputsAndTargets}));
  CHECK_REFUSED("need dense layers", cells[0].derivative(noise(1, 3, 1), mn::d<0>));
  CHECK_REFUSED("the other net", plain.append(cells));  // their widths are the same
  CHECK_REFUSED("the other net", plain[0].copy_from(cells[0]));

  const auto halves =
      mn::Dataset<float>::shared(models, noise(4, 3, 1), MatrixXd::Constant(4, 1, 0.5));
  CHECK_THAT(trainer.fit(mn::series(halves))[0].reason(), says("a whole number from 0 to 1"));

  const scratch::Folder folder;
  mn::save_checkpoint(mn::Trainer(plain, trainer.loss(), trainer.optimizer()), folder / "plain");
  CHECK_THROWS_WITH(mn::load_checkpoint(trainer, folder / "plain"), says("but the trainer has"));
  trainer.optimizer() = mn::Sgd{};
  CHECK_REFUSED("of another kind", trainer.fit(windows));
  CHECK_REFUSED("of another kind", mn::save_checkpoint(trainer, folder / "cells"));
}

TEST_CASE("derivatives by the inputs are the static net's") {
  using Smooth =
      mn::Sequential<3, mn::Dense<4, mn::Tanh>, mn::Residual<mn::Dense<4, mn::Silu>>, mn::Dense<1>>;
  const auto typed = make_fleet<Smooth, float>(1);
  const Described described = twin_of(typed);
  CHECK(same_bits(wide(described[0].derivative(noise(5, 3, 2), mn::d<0, 2>)),
                  wide(typed[0].derivative(noise(5, 3, 2), mn::d<0, 2>))));
}

TEST_CASE("released files open without a type, and fleets are saved again byte for byte") {
  const scratch::Path io = MANYNETS_TESTS_DIR "/io";
  const scratch::Folder folder;
  for (const char* name : {"version_1/fleet.safetensors", "version_2/masked.safetensors"}) {
    mn::save(std::get<Described>(rt::load(io / name)), folder / "again");
    CHECK(scratch::read(folder / "again") == scratch::read(io / name));
  }
  auto fleet = std::get<Described>(rt::load(io / "version_1/checkpoint.safetensors"));
  mn::Trainer trainer(fleet, rt::Loss("Mse"), rt::Optimizer("Adam"));
  mn::load_checkpoint(trainer, io / "version_1/checkpoint.safetensors");
  CHECK(trainer.outcome(1).epochs == 3);
  CHECK(mn::import_model<rt::Net>(io / "version_1/model.safetensors").architecture().summary() ==
        "2, rnn 3, dense 1");
  CHECK(std::get<0>(rt::open_store(io / "version_1/store")).load({1001}).find(1001) == 0);

  mn::save(make_fleet<Mlp, double>(2), folder / "doubles");
  CHECK(same_bits(std::get<1>(rt::load(folder / "doubles")).predict(noise(2, 3, 1))[1],
                  make_fleet<Mlp, double>(2).predict(noise(2, 3, 1))[1]));
}

TEST_CASE("a static stream and a described one fill one store together") {
  const auto load = [](std::uint64_t id) {
    const Example table = example(20, static_cast<Index>(id));
    return mn::ModelData<float>{table.x.cast<float>(), table.y.cast<float>()};
  };
  const mn::AdamW adam{.learning_rate = {0.01, 0.02, 0.03, 0.04}};
  const auto typed = [&](mn::Shard shard) {
    return mn::stream<Plain>(4, load, mn::Huber{0.5}, adam,
                             {.chunk_size = 2, .keep_state = true, .shard = shard});
  };
  const rt::Net net(make_fleet<Plain, float>(0).architecture().summary());
  const scratch::Folder alone, together;
  typed({}).fit(alone.path());
  typed({0, 2}).fit(together.path());
  const auto report = mn::stream(4, net, load, rt::Loss("Huber 0.5"), rt::Optimizer(adam),
                                 {.chunk_size = 2, .keep_state = true})
                          .fit(together.path());
  CHECK((report.kept == 2 && report.trained == 2));
  const char* chunk = "chunk-000001.safetensors";
  CHECK(scratch::read(together / chunk) == scratch::read(alone / chunk));
}

#if defined(MANYNETS_TEST_C)
TEST_CASE("libmanynets gives the static net's bits") {
  const auto data = labelled(2);
  auto typed = make_fleet<Recurrent, float>(models);
  mn::Trainer(typed, mn::Huber{0.3}, mn::AdamW{.beta1 = 0.8},
              {.schedule = {.cosine = 9}, .dropout = 0.1})
      .fit(mn::windows(data, {.length = 5, .stride = 2, .targets = mn::Targets::Every}),
           {.epochs = 2,
            .batch_size = 6,
            .standardize = mn::Standardize::Inputs,
            .split = mn::Split::folds(3)});

  mn_handle fleet = 0, tables = 0, trainer = 0, report = 0;
  const mn_fleet_options seeded{sizeof seeded, MN_FLOAT, 7, 0};
  REQUIRE(mn_fleet_create(typed.architecture().summary().c_str(), models, &seeded, &fleet) ==
          MN_OK);
  mn_dataset_create(MN_FLOAT, &tables);
  for (Index k = 0; k < models; ++k) {
    const mn::Table<float>& own = data.table(k);
    mn_table table = MN_TABLE_INIT;
    table.inputs = {const_cast<float*>(own.inputs.data), MN_FLOAT, own.rows, 3, 3, 1};
    table.targets = {const_cast<float*>(own.targets.data), MN_FLOAT, own.rows, 2, 2, 1};
    mn_dataset_add(tables, &table);
  }
  const mn_setting settings[] = {
      {"beta1", {0.8, nullptr, 0}}, {"cosine", {9, nullptr, 0}}, {"dropout", {0.1, nullptr, 0}}};
  const mn_trainer_options method{sizeof method, "Huber 0.3", "AdamW", settings, 3, 0, 0};
  const mn_view view{sizeof view, MN_WINDOWS, 1, 5, 2, MN_EVERY};
  mn_fit_options options = MN_FIT_OPTIONS_INIT;
  options.epochs = 2, options.batch_size = 6, options.standardize = MN_INPUTS;
  options.split = MN_SPLIT_FOLDS, options.split_amount = 3;
  mn_trainer_create(fleet, &method, &trainer);
  REQUIRE(mn_trainer_fit(trainer, tables, &view, &options, nullptr, &report) == MN_OK);
  mn_fleet_info info = MN_FLEET_INFO_INIT;
  mn_fleet_describe(fleet, &info);
  CHECK(std::equal(typed.parameters().data(), typed.parameters().data() + typed.parameters().size(),
                   static_cast<const float*>(info.parameters.data)));
  for (const mn_handle handle : {fleet, tables, trainer, report}) mn_free(handle);
}
#endif
