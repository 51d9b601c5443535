// The steps on which a series' rows lie. Steps have consecutive numbers, called indices.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "forecast/calendar/cycle.hpp"
#include "forecast/calendar/zone.hpp"
#include "table/table.hpp"

namespace forecast {

class Grid;

/// Times are those of csv::Series: plain numbers, or seconds since 1970 in UTC.
class Calendar {
 public:
  /// `open` has those of the grid's steps that are forecast, or is null for all.
  Calendar(std::shared_ptr<const Grid> grid, std::shared_ptr<const Grid> open, Zone zone)
      : grid_(std::move(grid)), open_(std::move(open)), zone_(std::move(zone)) {}

  /// In the times' own unit, or in seconds with months of equal length.
  std::int64_t step() const;
  /// Such as "2 weeks".
  std::string describe() const;
  /// Steps in the main cycle; 0 if the times do not tell.
  std::size_t season() const;
  /// Every natural cycle, shortest first.
  std::vector<Cycle> cycles() const;
  /// A step's place in one of cycles(), by the local clock.
  std::size_t slot(const Cycle& cycle, std::int64_t time) const;

  std::int64_t time(std::int64_t index) const;
  /// Of the nearest step.
  std::int64_t index(std::int64_t time) const;
  /// Of the last step that has begun at `time`.
  std::int64_t reached(std::int64_t time) const;
  /// To the nearest step.
  std::int64_t steps_between(std::int64_t from, std::int64_t to) const;
  /// Whether `time` is a step's, but for the calendar's usual irregularity.
  bool is_step(std::int64_t time) const;

  /// The index of the `count`th open step after that one.
  std::int64_t open_after(std::int64_t index, std::int64_t count) const;
  /// The open steps from one time to a later one, both included.
  std::int64_t open_steps(std::int64_t from, std::int64_t to) const;
  /// The open steps that are missing between one row and the next; 0 where there is no gap.
  std::int64_t missing_steps(std::int64_t from, std::int64_t to) const;
  /// Whether the hours in which a shop is closed are no steps.
  bool skips_hours() const;

  /// A step's time in the table's spelling, for csv::time_cells().
  std::string spell(std::int64_t index, const csv::TimeStyle& style) const;
  /// A sentence on what had to be assumed to go on from one time to another, or nothing.
  csv::Diagnostic doubt(std::int64_t from, std::int64_t to) const;

  const Zone& zone() const { return zone_; }

 private:
  std::int64_t on_clock(std::int64_t time) const;

  std::shared_ptr<const Grid> grid_;
  std::shared_ptr<const Grid> open_;
  Zone zone_;
};

/// What the user has said about the calendar.
struct CalendarHints {
  std::int64_t step = 0;            ///< as Calendar::step; 0 to infer it
  bool absent_is_zero = false;      ///< so a series without rows on Sundays need not be closed
  bool count_closed_hours = false;  ///< as gaps, for models that were trained so
  csv::DateOrder dates = csv::DateOrder::Detect;
  bool has_step_flag = true;  ///< so that a refusal may advise that option
};

struct Calendars {
  std::shared_ptr<const Calendar> main;  ///< the one that most rows follow
  std::vector<std::shared_ptr<const Calendar>> of_series;
  /// A series whose rows keep to a longer step than the given one, and that step.
  std::vector<std::pair<std::size_t, std::string>> coarser;
  std::int64_t commonest_distance = 0;  ///< between a series' rows
  bool periods = false;                 ///< the times are numbered fiscal periods
};

/// `future` may be null. Throws if two rows of a series fall on one step.
Calendars infer_calendars(const csv::Table& table, const csv::Table* future,
                          const CalendarHints& hints);

/// Reads a step, such as "15min", for a column with that style.
std::int64_t parse_step(const std::string& text, const csv::TimeStyle& style);

/// Whether the rows are events within steps of that length, and not one row for each step.
bool lie_within_steps(const csv::Table& table, std::int64_t step);

/// The start of the step in which `time` lies. Weeks start on Monday, and quarters in January.
std::int64_t start_of_step(std::int64_t time, std::int64_t step, const csv::TimeStyle& style);

}  // namespace forecast
