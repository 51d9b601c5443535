// A small streaming job, and the same job under one Trainer with everything in memory.
#pragma once

#include "io/common.hpp"

#include <manynets/scale.hpp>

namespace stream_tests {

using namespace common;
namespace md = mn::detail;
using Ids = std::vector<std::uint64_t>;
using Store = mn::Store<Net>;

inline const auto view = [](const mn::Dataset<float>& data) {
  return mn::windows(data, {.length = 3});
};

inline mn::ModelData<float> ragged(std::uint64_t id) {
  auto [x, y] = table(id, 20 + static_cast<Index>(id % 23));
  return {x, y};
}

inline Ids id_range(std::uint64_t first, std::size_t count) {
  Ids ids(count);
  std::iota(ids.begin(), ids.end(), first);
  return ids;
}

/// 100 models from id 1000, in five chunks, with settings of their own.
struct Job {
  Index models = 100;
  mn::Loader<float> load = ragged;
  mn::Adam adam{.learning_rate = Eigen::VectorXd::LinSpaced(100, 0.01, 0.3).eval()};
  mn::StreamOptions options{
      .fleet = {.seed = 4, .first_id = 1000},
      .trainer = {.schedule = {.warmup = Eigen::VectorXd::LinSpaced(100, 0, 9).eval()},
                  .clip_norm = Eigen::VectorXd::LinSpaced(100, 0.5, 2).eval()},
      .chunk_size = 21};
  mn::FitOptions fit{.epochs = 4,
                     .batch_size = 5,
                     .threads = 2,
                     .standardize = mn::Standardize::InputsAndTargets,
                     .split = mn::Split::last(0.25),
                     .patience = 2,
                     .tolerance = Eigen::VectorXd::LinSpaced(100, 0.8, 0).eval()};

  auto stream() const { return mn::stream<Net>(models, load, mn::Mse{}, adam, options); }
  mn::StreamReport run(const scratch::Path& path) const { return stream().fit(path, fit, view); }

  mn::Dataset<float> data(const Ids& ids) const {
    mn::Dataset<float> all;
    for (const std::uint64_t id : ids) {
      const auto one = load(id);
      all.add(one.inputs, one.targets, one.options);
    }
    return all;
  }

  Ids ids() const { return id_range(1000, md::to_size(models)); }

  std::pair<mn::Fleet<Net>, mn::Report> in_memory(int calls = 1) const {
    mn::Fleet<Net> fleet(models, options.fleet);
    mn::Trainer trainer(fleet, mn::Mse{}, adam, options.trainer);
    const auto all = data(ids());
    mn::Report report;
    for (int call = 0; call < calls; ++call) report = trainer.fit(view(all), fit);
    return {fleet, report};
  }

  bool matches(const scratch::Path& path) const {
    const auto stored = Store(path).load(ids());
    const auto expected = in_memory();
    return same_bits(stored.parameters(), expected.first.parameters());
  }
};

inline scratch::Path chunk(const scratch::Path& store, Index number) {
  return md::Folder(store).chunk_path(number);
}

inline void damage_model(const scratch::Path& file, Index place) {
  scratch::flip(file, md::ModelReader(file).tensor("parameters").offset + 4 * 22 * place);
}

}  // namespace stream_tests
