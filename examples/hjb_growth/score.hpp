// How the nets' solutions compare with the references, after training is over.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "hjb_growth/finite_differences.hpp"
#include "hjb_growth/flags.hpp"
#include "hjb_growth/growth.hpp"
#include "hjb_growth/reference.hpp"
#include "support/table.hpp"

namespace growth {

struct Score {
  Solution reference;
  bool concave = false;
  Eigen::ArrayXd error_by_k{};   ///< the relative error in c, at its largest over z
  double consumption_error = 0;  ///< the largest of those
  double value_error = 0;        ///< the largest error in V over the largest |V|, as V may cross 0
  bool close = false;            ///< both are within what the settings allow
};

/// The best answer that does not come from a net.
inline Solution reference(const Economy& economy, const States& states) {
  if (economy.gamma == economy.alpha) return linear_consumption(economy, states);
  return states.stochastic() ? extrapolated_upwind(economy, states) : saddle_path(economy, states);
}

/// Whether `value` rises with k, ever more slowly, in every column.
inline bool concave(const Eigen::ArrayXd& k, const Eigen::ArrayXXd& value) {
  const Eigen::Index n = k.size() - 1;
  const Eigen::ArrayXXd slope =
      (value.bottomRows(n) - value.topRows(n)).colwise() / (k.tail(n) - k.head(n));
  return (slope > 0).all() && (slope.bottomRows(n - 1) < slope.topRows(n - 1)).all();
}

inline std::vector<Score> score(const std::vector<Model>& models, const States& states,
                                const Settings& settings = {}) {
  const auto largest = [](const auto& array) {
    return array.allFinite() ? array.abs().maxCoeff() : std::nan("");
  };
  std::vector<Score> out;
  for (std::size_t m = 0; m < models.size() && !(settings.stop && *settings.stop); ++m) {
    const auto& [value, consumption] = models[m].solution;
    const Economy& economy = models[m].economy;
    const bool repeat = m > 0 && economy == models[m - 1].economy;
    Score next{.reference = repeat ? out.back().reference : reference(economy, states),
               .concave = concave(states.capital(economy), value)};
    const Eigen::ArrayXXd error = consumption / next.reference.consumption - 1;
    next.error_by_k = error.abs().rowwise().maxCoeff();
    next.consumption_error = largest(error);
    next.value_error = largest(value - next.reference.value) / largest(next.reference.value);
    next.close = next.consumption_error <= settings.allowed_error() &&
                 next.value_error <= 10 * settings.allowed_error();
    out.push_back(std::move(next));
  }
  return out;
}

/// The value with `share` of the others below it. NaN counts as the largest.
inline double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values,
                    [](double a, double b) { return std::isnan(b) ? !std::isnan(a) : a < b; });
  const double place = share * static_cast<double>(values.size() - 1);
  return values[static_cast<std::size_t>(std::lround(place))];
}

/// `of(item)` for each item.
template <class Item, class Of>
std::vector<double> collect(const std::vector<Item>& items, Of of) {
  std::vector<double> out;
  out.reserve(items.size());
  for (const Item& item : items) out.push_back(static_cast<double>(std::invoke(of, item)));
  return out;
}

/// The parameters that differ between the models.
inline std::vector<Parameter> swept(const std::vector<Model>& models) {
  std::vector<Parameter> out;
  for (const Parameter& p : parameters) {
    if (models.front().economy.*p.field != models.back().economy.*p.field) out.push_back(p);
  }
  return out;
}

inline apps::Table model_table(const std::vector<Model>& models, const std::vector<Score>& scores) {
  using apps::scientific;
  const std::vector<Parameter> varied = swept(models);
  apps::Table::Row row{"model"};
  for (const Parameter& p : varied) row.emplace_back(p.name);
  row.insert(row.end(), {"converged", "concave", "LM steps", "loss", "error in c", "error in V"});
  apps::Table table(row);
  for (std::size_t m = 0; m < models.size(); ++m) {
    row = {std::to_string(m)};
    for (const Parameter& p : varied) row.push_back(apps::number(models[m].economy.*p.field, 4));
    row.insert(row.end(),
               {models[m].converged ? "yes" : "NO", scores[m].concave ? "yes" : "NO",
                std::to_string(models[m].polish_losses.size()), scientific(models[m].loss),
                scientific(scores[m].consumption_error), scientific(scores[m].value_error)});
    table.row(row);
  }
  return table;
}

/// A few sentences on the whole run.
inline std::vector<std::string> summary(const std::vector<Model>& models,
                                        const std::vector<Score>& scores, double seconds) {
  const auto spread = [&](double Score::* error) {
    return "median " + apps::scientific(quantile(collect(scores, error), 0.5)) + ", worst " +
           apps::scientific(quantile(collect(scores, error), 1)) + '.';
  };
  const std::string of_all = " of " + std::to_string(models.size());
  std::vector<std::string> lines{
      std::to_string(std::ranges::count_if(models, &Model::converged)) + of_all +
          " converged and " + std::to_string(std::ranges::count_if(scores, &Score::concave)) +
          of_all + " are concave, in " + apps::fixed(seconds, 1) + " s.",
      "Largest relative error in c: " + spread(&Score::consumption_error),
      "Largest relative error in V: " + spread(&Score::value_error)};
  if (const auto far = std::ranges::count(scores, false, &Score::close); far > 0) {
    lines.push_back("NOT SOLVED: " + std::to_string(far) + of_all +
                    " are too far from the reference.");
  }
  return lines;
}

}  // namespace growth
