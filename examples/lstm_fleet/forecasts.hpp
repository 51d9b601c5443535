// A forecast for each of the user's series, written a few models at a time.
#pragma once

#include <iostream>
#include <ranges>

#include "lstm_fleet/user_data.hpp"
#include "support/output.hpp"
#include "support/text.hpp"
#include "table/writer.hpp"

namespace lstm_fleet {

class Forecasts {
 public:
  Forecasts(const Flags& flags, const UserData& data, const std::filesystem::path& path)
      : flags_(flags),
        data_(data),
        path_(path),
        output_(path.parent_path()),
        writer_(output_.open(path.filename().string())) {
    for (const std::string& key : flags.columns.keys) writer_.text(key);
    for (const auto column : std::views::split(flags.columns.time, ',')) {
      writer_.text(std::string(column.begin(), column.end()));
    }
    writer_.cell("forecast").cell("model").cell("status").end_row();
  }

  template <class Fleet>
  void add(const Fleet& fleet, const std::vector<mn::Outcome>& outcomes) {
    for (Index k = 0; k < fleet.size(); ++k) {
      const std::uint64_t id = fleet[k].id();
      const mn::Outcome& outcome = outcomes[static_cast<std::size_t>(k)];
      try {
        write(fleet[k], data_.history(id), outcome);
      } catch (const std::runtime_error& error) {
        if (++unread_ == 1) first_unread_ = data_.name(id) + ": " + error.what();
      }
    }
  }

  void commit() {
    output_.commit();
    std::cout << "Forecasts are in " << path_.string() << '\n';
    if (held_ > 0) {
      std::cout << held_
                << " series keep their last features. To give the coming ones, add rows without a "
                   "target\n";
    }
    if (cut_short_ > 0) {
      std::cout << cut_short_ << " series have no forecast, since fewer than --window "
                << flags_.window << " rows follow their last gap, such as "
                << apps::printable(first_cut_short_) << '\n';
    }
    if (unread_ > 0) {
      std::cout << unread_ << " series are left out, such as " << apps::printable(first_unread_)
                << '\n';
    }
  }

 private:
  /// A step to forecast lies `beyond` steps after the latest row that is not later than it.
  struct Step {
    Index row, beyond;
  };

  /// The steps after the last target, whether or not the table has rows for them.
  std::vector<Step> coming_steps(const History& history) const {
    std::vector<Step> steps;
    for (Step step{history.known() - 1, 0}; std::ssize(steps) < flags_.horizon;) {
      const Index next = step.row + 1;
      const bool has_row =
          next < history.cells().rows() && history.missing_before(next) <= step.beyond;
      step = has_row ? Step{next, 0} : Step{step.row, step.beyond + 1};
      steps.push_back(step);
    }
    return steps;
  }

  /// Each step's forecast is the next one's input. The last `window` targets must be consecutive.
  template <class Model>
  Eigen::VectorXf predict(const Model& model, const History& history,
                          const std::vector<Step>& steps) const {
    const History::Cells cells = history.cells();
    const Index known = history.known(), window = flags_.window, horizon = flags_.horizon;
    Eigen::MatrixXf inputs(window + horizon, cells.cols());
    inputs.topRows(window - 1) = cells.middleRows(known - window + 1, window - 1);
    for (Index i = window - 1; const Step& step : steps) inputs.row(i++) = cells.row(step.row);
    inputs.col(0).head(window) = cells.col(0).segment(known - window, window);
    for (Index h = 0; h < horizon; ++h) {
      inputs(window + h, 0) = model.predict(inputs.middleRows(h, window))(window - 1, 0);
    }
    return inputs.col(0).tail(horizon);
  }

  template <class Model>
  void write(const Model& model, const History& history, const mn::Outcome& outcome) {
    const std::vector<Step> steps = coming_steps(history);
    const bool failed = !outcome.succeeded();
    const Index known = history.known(), first = history.run_start(known);
    Eigen::VectorXf values = Eigen::VectorXf::Constant(flags_.horizon, NAN);
    const char* fault = "empty cell in the last rows";
    if (!failed && known - first >= flags_.window) {
      values = predict(model, history, steps);
      held_ += history.cells().cols() > 1 &&
               std::ranges::any_of(steps, [](const Step& step) { return step.beyond > 0; });
    } else if (!failed && first > 0) {
      fault = "too few rows after a gap";
      if (++cut_short_ == 1) first_cut_short_ = data_.name(model.id());
    }

    const forecast::Calendar& calendar = *history.calendar;
    for (Index h = 0; const auto& [row, beyond] : steps) {
      const float value = values[h++];
      for (const std::string& part : history.series->key) writer_.text(part);
      const std::int64_t step = calendar.open_after(calendar.index(history.time(row)), beyond);
      for (const auto& cell : csv::time_cells(calendar.spell(step, history.table->time_style)))
        writer_.cell(cell);
      writer_.number(value).count(model.id());
      writer_.cell(failed || std::isfinite(value) ? mn::to_string(outcome.status) : fault);
      writer_.end_row();
    }
  }

  const Flags& flags_;
  const UserData& data_;
  std::filesystem::path path_;
  apps::Output output_;
  csv::Writer writer_;
  Index held_ = 0, cut_short_ = 0, unread_ = 0;
  std::string first_cut_short_, first_unread_;
};

}  // namespace lstm_fleet
