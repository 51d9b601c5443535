// What each feature does to the target, over a sample of the series.
#pragma once

#include <string>
#include <vector>

#include "forecast/models/history.hpp"
#include "forecast/reading/features.hpp"
#include "forecast/report/outcome.hpp"
#include "support/table.hpp"
#include "support/text.hpp"

namespace forecast {

class Effects {
 public:
  explicit Effects(const Outcome& outcome)
      : table({"when", outcome.input.history.columns.target + " changes by", "in percent",
               "in 8 of 10 series", "series"}),
        results_(outcome.results) {
    for (std::size_t f = 0; const FeatureColumn& column : feature_columns(outcome.input.history))
      add_column(f++, column);
  }

  apps::Table table;

 private:
  void add_column(std::size_t f, const FeatureColumn& column) {
    std::vector<Reach> flags, numbers;
    std::vector<float> closers;
    for (const Result& result : results_) {
      if (result.reach.empty()) continue;
      const Reach& reach = result.reach[f];
      if (known(reach.usual)) (reach.is_flag ? flags : numbers).push_back(reach);
      if (known(reach.closes_at)) closers.push_back(reach.closes_at);
    }
    if (!closers.empty())
      table.row({column.is(closers[0]), "all of it", "-100%", "", std::to_string(closers.size())});
    add_row(column.is(1), flags, &Reach::low, &Reach::high);
    add_row(column.name + " is low", numbers, &Reach::usual, &Reach::low);
    add_row(column.name + " is high", numbers, &Reach::usual, &Reach::high);
    if (closers.empty() && flags.empty() && numbers.empty())
      table.row({column.category.empty() ? column.name + " changes" : column.is(1),
                 "not seen within a series", "", "", "0"});
  }

  void add_row(const std::string& when, const std::vector<Reach>& series, float Reach::* from,
               float Reach::* to) {
    if (series.empty()) return;
    std::vector<float> changes, shares;
    for (const Reach& reach : series) {
      changes.push_back(reach.*to - reach.*from);
      if (reach.*from > 0) shares.push_back(changes.back() / reach.*from);
    }
    const auto percent = [](double share) {
      return (share > 0 ? "+" : "") + apps::fixed(100 * share, 0) + '%';
    };
    const double change = median(changes);
    table.row({when,
               (change > 0 ? "+" : "") +
                   (std::abs(change) < 1e3 ? apps::number(change, 3) : apps::fixed(change, 0)),
               shares.size() == series.size() ? percent(median(shares)) : "",
               shares.size() == series.size() && shares.size() >= 5
                   ? percent(quantile_of(shares, 0.1)) + " to " + percent(quantile_of(shares, 0.9))
                   : "",
               std::to_string(series.size())});
  }

  std::span<const Result> results_;
};

}  // namespace forecast
