// Turns the lines of a state.jsonl of version 1 or 2 into today's, so that their nets keep their
// meaning. No other file knows how those versions differ.
#pragma once

#include <nlohmann/json.hpp>

#include "forecast/saved/fields.hpp"

namespace forecast {

/// Their nets carry the features' whole effect, so nothing is regressed until they train again.
/// They read all columns, and a text feature had at most 12. Intervals start from today's defaults.
inline void upgrade_head(nlohmann::json& head) {
  nlohmann::json shape = Shape{.metric = Metric::Mae, .codes = Codes::Gap};
  shape.update(head.at("shape"));
  head["shape"] = shape;
  nlohmann::json consensus = Consensus{.odds = {4, 2, 1, 1}};
  consensus.update(head.value("consensus", nlohmann::json::object()));
  head["consensus"] = consensus;
  head.emplace("pool", PoolShape());

  std::size_t columns = head.at("columns").at("features").size();
  if (head.contains("encodings")) {
    columns = 0;
    for (nlohmann::json& encoding : head["encodings"]) {
      encoding["most_columns"] = 12U;
      columns += std::clamp<std::size_t>(encoding.at("levels").size(), 1, 12);
    }
  }
  head["common"] = Common{.read = spread(0, columns, columns)};
}

/// Version 1 smoothed a level and at most one season, and had four methods. With `chosen_on` at 0,
/// its series start afresh when they train again.
inline void upgrade_profile(nlohmann::json& line, const Shape& shape) {
  nlohmann::json& test = line.at("backtest");
  if (!line.contains("chosen_on")) {
    const float season = line.at("gains").at("season");
    const Gains gains{
        .level = line["gains"].at("level"), .season = season, .unused = season > 0 ? ~1U : ~0U};
    line["gains"] = std::array{gains, gains};
    line["chosen_on"] = 0;
    for (const char* key : {"scaled", "error"}) {
      while (test.at(key).size() < method::count) test[key].push_back(Mean{});
    }
    for (const char* key : {"covered", "bias", "actual"}) test[key] = Mean{};
  }
  // The blend's misses over smoothing's are the nearest that they kept to its surprises.
  Mean blend;
  for (const Mean step : test.at("by_step"))
    blend = {blend.sum + step.sum, blend.count + step.count};
  const double smoothed = test.at("scaled").at(method::smoothed).get<Mean>().value();
  test["surprise"] = smoothed > 0 && shape.metric != Metric::Rmse
                         ? Mean{blend.sum / smoothed, blend.count}
                         : Mean{};
  line["rhythm"] = Rhythm();
}

}  // namespace forecast
