// The user's two tables, joined by key and laid on their calendars.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "forecast/calendar/calendar.hpp"
#include "forecast/rows.hpp"
#include "forecast/settings.hpp"
#include "table/table.hpp"

namespace forecast {

/// The part of a series that the models see.
struct Span {
  std::size_t first = 0;  ///< the rows with a known target lie in [first, end)
  std::size_t end = 0;
  std::size_t steps = 0;
  std::int64_t last = 0;    ///< the calendar's index of the last known step
  std::int64_t zeros = 0;   ///< steps of it that follow row `end - 1`, if absent rows are zeros
  std::int64_t origin = 0;  ///< the index after which the horizon starts
  bool dead = false;  ///< it ended too long ago to be forecast, and counts as having no target
};

/// A series' rows in the two tables. With a future table, either may be absent.
struct Source {
  const csv::Series* history = nullptr;
  const csv::Series* future = nullptr;
  const Calendar* calendar = nullptr;
  Span span = {};

  const csv::Key& key() const { return (history != nullptr ? history : future)->key; }
};

class Input {
 public:
  /// Without `future`, the settings' horizon says what to forecast.
  Input(csv::Table history, std::optional<csv::Table> future, const Settings& settings);
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  /// The one that most rows follow.
  const Calendar& calendar() const { return *calendars.main; }
  /// Number columns, of which a text feature has several.
  std::size_t features() const { return history.width - 1; }

  std::size_t known_rows() const;

  /// Hides each series' last `back` steps, but not their features, and asks for `steps` after
  /// that. `restore` undoes it.
  void rewind(std::size_t back, std::size_t steps);
  void restore();

  /// For each row to forecast, its steps after the last known target; 0 if there is none.
  std::vector<std::size_t> steps_ahead(const Source& source) const;

  /// The time of a row to forecast as the user writes it, for csv::time_cells().
  std::string time_text(const Source& source, std::size_t row) const;

  csv::Table history;
  std::optional<csv::Table> future;
  Layout layout;        ///< with what the table itself has settled
  std::size_t horizon;  ///< 0 with a future table
  Calendars calendars;
  std::vector<Source> sources;
  std::int64_t end = 0;       ///< the table's last time with a target
  csv::Diagnostics warnings;  ///< sentences on what may make forecasts wrong, gravest first
  csv::Diagnostics notes;
  std::map<csv::Key, FoundCodes> merged_codes;  ///< taken out before rows were merged

 private:
  void join(const std::string& encoding);
  /// Rows after the step `cut` do not count.
  Span measure(const Source& source, std::optional<std::int64_t> cut = {}) const;

  std::vector<Source> whole_sources_;  // while it is rewound
  std::size_t whole_horizon_ = 0;
};

}  // namespace forecast
