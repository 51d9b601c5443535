// The user's series: those of one long table, or one file for each model.
#pragma once

#include <manynets/scale.hpp>

#include <iostream>
#include <optional>

#include "common/csv/table.hpp"
#include "common/text.hpp"
#include "forecast/calendar/calendar.hpp"
#include "lstm_fleet/flags.hpp"
#include "lstm_fleet/series.hpp"

namespace lstm_fleet {

class UserData {
 public:
  using Cells = Eigen::Map<const mn::detail::RowMatrix<float>>;

  /// A table is read at once, and its series are numbered in the order of their keys.
  explicit UserData(const Flags& flags) : flags_(flags) {
    if (std::filesystem::is_directory(flags.data)) {
      if (!flags.columns.keys.empty())
        throw std::runtime_error("--id is for one table, not a folder");
      return;
    }
    table_ =
        std::make_shared<csv::Table>(csv::read_table(flags.data, flags.columns, flags.reading));
    for (const std::string& warning : table_->warnings)
      std::cerr << "warning: " << apps::printable(warning) << '\n';
    calendars_ = forecast::infer_calendars(*table_, nullptr, {});
    if (flags.models_given && flags.models != models()) {
      throw std::runtime_error("the table has " + std::to_string(models()) +
                               " series. Leave out --models");
    }
  }

  /// One model's rows, in a table that lives as long as this does.
  struct Rows {
    std::shared_ptr<const csv::Table> table;
    const csv::Series* series;

    /// The target and then the features, in a row for each time.
    Cells cells() const {
      return {series->values.data(), std::ssize(series->times), static_cast<Index>(table->width)};
    }

    /// The rows up to the last target. Later ones only give the features of steps to forecast.
    Index known() const {
      Index rows = cells().rows();
      while (rows > 0 && std::isnan(cells()(rows - 1, 0))) --rows;
      return rows;
    }

    /// Row t holds the last target and the features, as in a generated series.
    mn::ModelData<float> samples() const {
      const Index rows = std::max<Index>(known() - 1, 0);
      mn::ModelData<float> data{cells().middleRows(1, rows), cells().col(0).segment(1, rows)};
      data.inputs.col(0) = cells().col(0).head(rows);
      return data;
    }
  };

  Index models() const { return table_ ? std::ssize(table_->series) : flags_.models; }
  Index inputs() const {
    return table_ ? static_cast<Index>(table_->width) : 1 + std::ssize(flags_.columns.features);
  }

  std::filesystem::path file(std::uint64_t id) const {
    return table_ ? std::filesystem::path(flags_.data)
                  : std::filesystem::path(flags_.data) / (std::to_string(id) + ".csv");
  }

  Rows rows(std::uint64_t id) const {
    if (table_) return {table_, &table_->series[id]};
    const auto own =
        std::make_shared<csv::Table>(csv::read_table(file(id), flags_.columns, flags_.reading));
    return {own, &own->series.at(0)};
  }

  std::shared_ptr<const forecast::Calendar> calendar(std::uint64_t id, const Rows& rows) const {
    return table_ ? calendars_.of_series[id]
                  : forecast::infer_calendars(*rows.table, nullptr, {}).main;
  }

  std::string name(std::uint64_t id) const {
    return "model " + std::to_string(id) +
           (table_ ? " (" + csv::label(table_->series[id].key) + ')' : "");
  }

  /// A misspelt column should not make a store of failures. So one of the first files must be read.
  void require_readable() const {
    std::exception_ptr error;
    for (std::uint64_t id = 0, tried = 0; std::cmp_less(id, models()) && tried < 16; ++id) {
      if (!std::filesystem::exists(file(id))) continue;
      try {
        rows(id);
        return;
      } catch (const std::exception&) {
        if (tried++ == 0) error = std::current_exception();
      }
    }
    if (error) std::rethrow_exception(error);
    throw std::runtime_error(flags_.data + " has no file named after a model, such as 0.csv");
  }

 private:
  const Flags& flags_;
  std::shared_ptr<const csv::Table> table_;
  forecast::Calendars calendars_;
};

}  // namespace lstm_fleet
