// The user's series: those of one long table, or one file for each model.
#pragma once

#include <manynets/scale.hpp>

#include <iostream>
#include <optional>

#include "lstm_fleet/flags.hpp"
#include "lstm_fleet/history.hpp"
#include "support/text.hpp"
#include "table/table.hpp"

namespace lstm_fleet {

class UserData {
 public:
  /// A table is read at once, and its series are numbered in the order of their keys.
  explicit UserData(const Flags& flags) : flags_(flags) {
    if (std::filesystem::is_directory(flags.data)) {
      if (!flags.columns.keys.empty())
        throw std::runtime_error("--id is for one table, not a folder");
      return;
    }
    table_ =
        std::make_shared<csv::Table>(csv::read_table(flags.data, flags.columns, flags.reading));
    for (const auto& warning : table_->warnings)
      std::cerr << "warning: " << apps::printable(warning.words()) << '\n';
    calendars_ = calendars_of(*table_);
    if (flags.models_given && flags.models != models()) {
      throw std::runtime_error("the table has " + std::to_string(models()) +
                               " series. Leave out --models");
    }
  }

  Index models() const { return table_ ? std::ssize(table_->series) : flags_.models; }
  Index inputs() const {
    return table_ ? static_cast<Index>(table_->width) : 1 + std::ssize(flags_.columns.features);
  }

  std::filesystem::path file(std::uint64_t id) const {
    return table_ ? std::filesystem::path(flags_.data)
                  : std::filesystem::path(flags_.data) / (std::to_string(id) + ".csv");
  }

  History history(std::uint64_t id) const {
    if (table_) return {table_, &table_->series[id], calendars_.of_series[id]};
    const auto own =
        std::make_shared<csv::Table>(csv::read_table(file(id), flags_.columns, flags_.reading));
    return {own, &own->series.at(0), calendars_of(*own).main};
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
        history(id);
        return;
      } catch (const std::exception&) {
        if (tried++ == 0) error = std::current_exception();
      }
    }
    if (error) std::rethrow_exception(error);
    throw std::runtime_error(flags_.data + " has no file named after a model, such as 0.csv");
  }

 private:
  static forecast::Calendars calendars_of(const csv::Table& table) {
    return forecast::infer_calendars(table, nullptr, {.has_step_flag = false});
  }

  const Flags& flags_;
  std::shared_ptr<const csv::Table> table_;
  forecast::Calendars calendars_;
};

}  // namespace lstm_fleet
