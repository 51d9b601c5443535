// A forecast for each of the user's series, written a few models at a time.
#pragma once

#include <iostream>
#include <ranges>

#include "common/csv/writer.hpp"
#include "common/output.hpp"
#include "common/text.hpp"
#include "lstm_fleet/user_data.hpp"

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
        write(fleet[k], data_.rows(id), outcome);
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
    if (unread_ > 0) {
      std::cout << unread_ << " series are left out, such as " << apps::printable(first_unread_)
                << '\n';
    }
  }

 private:
  /// Each step's forecast is the next one's input.
  template <class Model>
  void write(const Model& model, const UserData::Rows& rows, const mn::Outcome& outcome) {
    const csv::Series& series = *rows.series;
    const Index known = rows.known(), given = rows.cells().rows(), window = flags_.window;
    const auto calendar = data_.calendar(model.id(), rows);
    const bool sound = !mn::detail::has_failed(outcome) && known >= window;
    held_ += sound && rows.cells().cols() > 1 && given < known + flags_.horizon;

    // Row i has the target before step known - window + 1 + i, and that step's features.
    Eigen::MatrixXf inputs(window + flags_.horizon, rows.cells().cols());
    for (Index i = 0, t = known - window + 1; sound && i < inputs.rows(); ++i, ++t) {
      inputs.row(i) = rows.cells().row(std::min(t, given - 1));
      if (t <= known) inputs(i, 0) = rows.cells()(t - 1, 0);
    }
    for (Index h = 0, t = known; h < flags_.horizon; ++h, ++t) {
      const float value = sound ? model.predict(inputs.middleRows(h, window))(window - 1, 0) : NAN;
      inputs(window + h, 0) = value;
      for (const std::string& part : series.key) writer_.text(part);
      const auto row = static_cast<std::size_t>(std::min(t, given - 1));
      const std::int64_t step = calendar->open_after(calendar->index(series.times[row]),
                                                     std::max<Index>(t - given + 1, 0));
      for (const auto& cell : csv::time_cells(calendar->spell(step, rows.table->time_style)))
        writer_.cell(cell);
      writer_.number(value).count(model.id());
      writer_.cell(mn::detail::has_failed(outcome) || std::isfinite(value)
                       ? mn::to_string(outcome.status)
                       : "empty cell in the last rows");
      writer_.end_row();
    }
  }

  const Flags& flags_;
  const UserData& data_;
  std::filesystem::path path_;
  apps::Output output_;
  csv::Writer writer_;
  Index held_ = 0, unread_ = 0;
  std::string first_unread_;
};

}  // namespace lstm_fleet
