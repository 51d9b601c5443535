// Sums over a table's series. They add up means, and have no bands: medians and intervals do not
// add up.
#pragma once

#include <map>

#include "forecast/report/chart.hpp"

namespace forecast {

struct Total {
  Chart chart;
  std::size_t series = 0;        ///< that have a part in it
  std::size_t fewest_ahead = 0;  ///< that have a part in any one step of its forecast
};

class Totals {
 public:
  explicit Totals(const Outcome& outcome)
      : outcome_(outcome), input_(outcome.input), main_(input_.calendar()) {
    for (std::size_t k = 0; k < input_.sources.size(); ++k) {
      const Source& source = input_.sources[k];
      if (source.calendar->step() != main_.step()) continue;
      members_.push_back(k);
      if (source.span.steps > 0) end_ = std::max(end_, on_main(source, source.span.last));
    }
  }

  /// The history of the series that have the table's step, and their forecasts beyond its end.
  Total ahead() const {
    Total total{{&main_}, members_.size(), members_.size()};
    if (end_ == no_end) return total;
    std::vector<Mean> past(2 * lead_in(outcome_.state.shape));
    std::map<std::int64_t, Mean> future;
    for (const std::size_t k : members_) {
      const Source& source = input_.sources[k];
      add_history(source, end_, past);
      const std::vector<std::int64_t> steps = forecast_steps(input_, source);
      for (std::size_t row = 0; row < steps.size(); ++row) {
        const std::int64_t step = on_main(source, steps[row]);
        const float value = outcome_.results[k].forecasts[row].mean;
        if (step > end_ && known(value)) future[step].add(value);
      }
    }
    set_history(past, end_, total.chart);
    for (const auto& [step, sum] : future) {
      total.chart.reach(step).forecast.value = static_cast<float>(sum.sum);
      total.fewest_ahead = std::min(total.fewest_ahead, static_cast<std::size_t>(sum.count));
    }
    return total;
  }

  /// Of the series whose backtests start at the commonest origin, so that both lines sum the same.
  Total backtest() const {
    std::map<std::int64_t, std::vector<std::size_t>> by_origin;
    for (const std::size_t k : members_) {
      const Source& source = input_.sources[k];
      const Result& result = outcome_.results[k];
      if (result.status != Status::Ok || tested(result).forecasts.empty()) continue;
      by_origin[on_main(source, origin_of(k))].push_back(k);
    }
    if (by_origin.empty()) return {};
    const auto& [origin, group] =
        *std::ranges::max_element(by_origin, {}, [](const auto& one) { return one.second.size(); });
    const std::size_t reach = outcome_.state.shape.reach;
    const std::int64_t last = std::min(end_, origin + static_cast<std::int64_t>(reach));
    std::vector<Mean> past(lead_in(outcome_.state.shape) + reach), forecasts(past.size());
    for (const std::size_t k : group) {
      add_history(input_.sources[k], last, past);
      std::int64_t step = origin_of(k);
      for (const Forecast& forecast : outcome_.results[k].tested->forecasts)
        add(forecasts, last - on_main(input_.sources[k], ++step), forecast.mean);
    }
    Total total{{&main_}, group.size()};
    set_history(past, last, total.chart);
    for (Chart::Point& point : total.chart.points) {
      const Mean& sum = forecasts[static_cast<std::size_t>(last - point.step)];
      if (sum.count > 0) point.backtest.value = static_cast<float>(sum.sum);
    }
    return total;
  }

 private:
  static constexpr std::int64_t no_end = std::numeric_limits<std::int64_t>::min();

  std::int64_t on_main(const Source& source, std::int64_t step) const {
    return source.calendar == &main_ ? step : main_.index(source.calendar->time(step));
  }

  std::int64_t origin_of(std::size_t k) const {
    return input_.sources[k].span.last -
           static_cast<std::int64_t>(outcome_.results[k].tested->steps_from_end);
  }

  static void add(std::vector<Mean>& by_age, std::int64_t age, float value) {
    if (age >= 0 && age < std::ssize(by_age)) by_age[static_cast<std::size_t>(age)].add(value);
  }

  /// A step's age is its distance back from `last`.
  void add_history(const Source& source, std::int64_t last, std::vector<Mean>& by_age) const {
    if (source.span.steps == 0) return;
    const std::int64_t first = last + 1 - std::ssize(by_age);
    const std::int64_t count = source.span.last + 1 - source.calendar->index(main_.time(first));
    if (count <= 0) return;
    const std::vector<float> values = latest(input_, source, static_cast<std::size_t>(count));
    std::int64_t step = source.span.last - std::ssize(values);
    for (const float value : values) add(by_age, last - on_main(source, ++step), value);
  }

  static void set_history(const std::vector<Mean>& by_age, std::int64_t last, Chart& chart) {
    for (std::size_t age = by_age.size(); age-- > 0;) {
      if (by_age[age].count == 0) continue;
      chart.reach(last - static_cast<std::int64_t>(age)).actual =
          static_cast<float>(by_age[age].sum);
    }
  }

  const Outcome& outcome_;
  const Input& input_;
  const Calendar& main_;
  std::vector<std::size_t> members_;
  std::int64_t end_ = no_end;
};

}  // namespace forecast
