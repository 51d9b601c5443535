// One net for all series, for comparison. It corrects smoothing as a lag net does, but also reads
// the recent and coming steps' features and the series' identity. It is backtested on the same
// rows.
#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <vector>

#include "forecast/models/batch.hpp"
#include "forecast/work.hpp"

namespace forecast {

/// A code for each key column: one-hot if it has few values, and else the bits of their numbers.
inline Rows identities(const Input& input) {
  constexpr std::size_t most_one_hot = 128;
  std::vector<std::vector<float>> codes(input.sources.size());
  for (std::size_t column = 0; column < input.history.columns.keys.size(); ++column) {
    std::map<std::string_view, std::size_t> numbers;
    for (const Source& source : input.sources)
      numbers.try_emplace(source.key()[column], numbers.size());
    const bool one_hot = numbers.size() <= most_one_hot;
    for (std::size_t k = 0; k < codes.size(); ++k) {
      const std::size_t number = numbers[input.sources[k].key()[column]];
      for (std::size_t i = 0; one_hot ? i < numbers.size() : numbers.size() >> i > 0; ++i) {
        codes[k].push_back(one_hot ? float(i == number) : float(number >> i & 1) - 0.5F);
      }
    }
  }
  Rows out(codes.size(), codes[0].size());
  for (std::size_t k = 0; k < codes.size(); ++k) std::ranges::copy(codes[k], out[k].begin());
  return out;
}

class Pooled {
 public:
  Pooled(const Settings& settings, const Input& input, const Shape& shape)
      : settings_(settings),
        input_(input),
        shape_(shape),
        identities_(identities(input)),
        inputs_(shape.lookback + (shape.reach + 1) * (input.history.width - 1) + identities_.width),
        net_(Nets::make({.inputs = inputs_, .width = 128, .outputs = shape.reach, .pooled = true},
                        settings, 1)) {}

  /// Fills in each result's `pooled_error`.
  void compare(std::span<Result> results) {
    Progress progress(settings_, "Pooled  ", static_cast<double>(results.size()), "series");
    std::vector<std::size_t> members;
    for (std::size_t k = 0; k < results.size(); ++k) {
      if (results[k].status == Status::Ok) members.push_back(k);
    }
    if (members.empty() || !train(members)) return;
    for (const std::size_t k : members) {
      Forecaster series = prepare(k);
      const Rows inputs = samples(k, series, series.backtest_origins(), 0).inputs;
      series.backtest(net_->predict(slot_, {&inputs, 1})[0]);
      results[k].pooled_error = series.profile().backtest.error[method::nets].value();
      progress.advance(1);
    }
    progress.finish();
  }

 private:
  Forecaster prepare(std::size_t k) const {
    Forecaster series(Timeline(input_, input_.sources[k]), shape_, {});
    series.fit_smoothing(series.cut());
    series.fit_units();
    return series;
  }

  Samples samples(std::size_t k, const Forecaster& series, const Origins& origins,
                  std::size_t end) const {
    Samples lags = series.lag_samples(origins, end);
    const Rows& features = series.features();
    Rows inputs(origins.size(), inputs_);
    for (std::size_t i = 0; i < origins.size(); ++i) {
      auto out = std::ranges::copy(lags.inputs[i], inputs[i].begin()).out;
      out = std::ranges::copy(identities_[k], out).out;
      out = std::ranges::copy(series.recent_features(origins[i]), out).out;
      const std::size_t last = std::min(origins[i] + shape_.reach, series.steps() - 1);
      for (std::size_t t = origins[i] + 1; t <= last; ++t)
        out = std::ranges::copy(features[t], out).out;
    }
    return {std::move(inputs), std::move(lags.targets)};
  }

  /// Each series gives an equal share of a bounded number of windows.
  bool train(const std::vector<std::size_t>& members) {
    constexpr std::size_t most_values = 24'000'000;
    const std::size_t share = most_values / (inputs_ + shape_.reach) / members.size() + 1;
    std::vector<Samples> parts(members.size());
    in_parallel(settings_, members.size(), [&](std::size_t j) {
      const Forecaster series = prepare(members[j]);
      const Origins all = series.training_origins(series.cut());
      Origins origins = Forecaster::spread(0, all.size(), share);
      for (std::size_t& origin : origins) origin = all[origin];
      parts[j] = samples(members[j], series, origins, series.cut());
    });
    std::size_t rows = 0;
    for (const Samples& part : parts) rows += part.inputs.count;
    Samples all{Rows(rows, inputs_), Rows(rows, shape_.reach)};
    auto inputs = all.inputs.values.begin();
    auto targets = all.targets.values.begin();
    for (const Samples& part : parts) {
      inputs = std::ranges::copy(part.inputs.values, inputs).out;
      targets = std::ranges::copy(part.targets.values, targets).out;
    }
    parts.clear();
    const Lesson lesson{
        .epochs = settings_.epochs, .batch = 128, .learning_rate = 3e-3, .weight_decay = 0.1};
    return net_->fit(slot_, {&all, 1}, lesson).empty();
  }

  static constexpr std::array<std::size_t, 1> slot_{0};
  const Settings& settings_;
  const Input& input_;
  const Shape& shape_;
  Rows identities_;
  std::size_t inputs_;
  std::unique_ptr<Nets> net_;
};

}  // namespace forecast
