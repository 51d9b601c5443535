#include "forecast/calendar/calendar.hpp"

#include <charconv>

#include "forecast/calendar/chooser.hpp"

namespace forecast {

std::int64_t Calendar::step() const { return grid_->step; }
std::string Calendar::describe() const { return (open_ ? open_ : grid_)->describe(); }
std::size_t Calendar::season() const { return grid_->season(); }
std::vector<Cycle> Calendar::cycles() const { return grid_->cycles(); }
bool Calendar::skips_hours() const { return grid_->skips_hours; }

std::int64_t Calendar::on_clock(std::int64_t time) const {
  return grid_->universal ? time : zone_.local(time);
}

std::size_t Calendar::slot(const Cycle& cycle, std::int64_t time) const {
  return grid_->slot(cycle, zone_.local(grid_->jitter > 0 ? this->time(index(time)) : time));
}

std::int64_t Calendar::time(std::int64_t index) const {
  return grid_->universal ? grid_->time(index) : zone_.universal(grid_->time(index));
}

std::int64_t Calendar::index(std::int64_t time) const { return grid_->nearest(on_clock(time)); }

std::int64_t Calendar::reached(std::int64_t time) const {
  return grid_->floor(on_clock(time) + grid_->jitter);
}

std::int64_t Calendar::steps_between(std::int64_t from, std::int64_t to) const {
  return grid_->steps_between(on_clock(from), on_clock(to));
}

bool Calendar::is_step(std::int64_t time) const {
  return grid_->miss(on_clock(time)) <= std::max(grid_->jitter, grid_->leeway);
}

std::int64_t Calendar::open_after(std::int64_t index, std::int64_t count) const {
  if (!open_) return index + count;
  // Half a step makes up for the two grids' different phases.
  const std::int64_t now =
      open_->floor(zone_.local(time(index)) + (grid_->universal ? grid_->step / 2 : 0));
  return std::max(index + count, this->index(zone_.universal(open_->time(now + count))));
}

std::int64_t Calendar::open_steps(std::int64_t from, std::int64_t to) const {
  return 1 + (open_ ? open_->steps_between(zone_.local(from), zone_.local(to))
                    : steps_between(from, to));
}

std::int64_t Calendar::missing_steps(std::int64_t from, std::int64_t to) const {
  const std::int64_t distance = steps_between(from, to);
  if (distance <= 1) return 0;
  const std::int64_t first = index(from);
  if (open_after(first, 1) - first >= distance) return 0;
  return std::max<std::int64_t>(open_steps(from, to) - 2, 1);  // either row may be on a closed step
}

std::string Calendar::spell(std::int64_t index, const csv::TimeStyle& style) const {
  const std::int64_t start = time(index);
  if (style.length == 0) return style.spell(start, zone_.offset(start), start);
  // A range ends as long before the next step as the table's latest one does.
  const std::int64_t pause = time(this->index(style.start) + 1) - style.start - style.length;
  const bool adjoins = pause >= 0 && pause <= length::day && grid_->step > length::week;
  return style.spell(start, zone_.offset(start),
                     adjoins ? time(index + 1) - pause : start + style.length);
}

csv::Diagnostic Calendar::doubt(std::int64_t from, std::int64_t to) const {
  return grid_->doubt(on_clock(from), on_clock(to));
}

Calendars infer_calendars(const csv::Table& table, const csv::Table* future,
                          const CalendarHints& hints) {
  return Chooser(table, future, hints).choose();
}

std::int64_t parse_step(const std::string& text, const csv::TimeStyle& style) {
  constexpr auto units =
      std::to_array<std::pair<std::string_view, std::int64_t>>({{"", 1},
                                                                {"s", 1},
                                                                {"min", length::minute},
                                                                {"h", length::hour},
                                                                {"d", length::day},
                                                                {"w", length::week},
                                                                {"mo", length::month},
                                                                {"q", 3 * length::month},
                                                                {"y", length::year}});
  const auto fail = [&](const csv::Diagnostic& fault) {
    throw csv::Error(csv::option("step") + " " + csv::shown(text) + " " + fault);
  };
  std::int64_t count = 1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const std::string name = csv::folded({end, text.data() + text.size()});
  const auto unit = std::ranges::find(units, name, [](const auto& entry) { return entry.first; });
  if (unit == units.end() || count < 1 ||
      count > (name.empty() ? 1'000'000'000'000 : 100 * length::year) / unit->second) {
    fail(
        "must be a count and one of s, min, h, d, w, mo, q and y, such as 15min, of at most 100 "
        "years; or for plain numbers a count of at most 10^12");
  }
  if (!style.is_calendar()) {
    if (!name.empty())
      fail("has a unit, but the times are plain numbers. Give only a count, or " +
           csv::option("dates", {"excel"}) + " for serial days");
    return count;
  }
  if (name.empty()) fail("needs a unit, such as " + text + "d");
  const std::int64_t step = count * unit->second;
  const bool in_months = step % length::month == 0;
  const bool shows = style.is_weekly() ? step % length::week == 0
                                       : step % resolution(style) == 0 ||
                                             (in_months && resolution(style) <= length::day);
  if (!shows) fail("cannot be written in times such as " + style.format(style.start));
  return step;
}

bool lie_within_steps(const csv::Table& table, std::int64_t step) {
  if (table.time_style.is_weekly()) {
    Survey weeks;
    for (const csv::Series& series : table.series) weeks.add(series.times);
    return step > length::week && !weeks.empty() && 3 * weeks.shortest() < 2 * step;
  }
  Survey survey;
  for (const csv::Series& series : table.series) survey.add(series.times);
  return !survey.empty() &&
         (2 * survey.shortest() <= step || survey.multiples(step, step / 4) < 0.9);
}

std::int64_t start_of_step(std::int64_t time, std::int64_t step, const csv::TimeStyle& style) {
  if (style.is_calendar() && step % length::month == 0) {
    const std::int64_t month = month_index(time);
    return DayRule().in(month - csv::floor_modulo(month, step / length::month));
  }
  return time -
         csv::floor_modulo(
             time - (style.is_calendar() && step % length::week == 0 ? first_monday : 0), step);
}

}  // namespace forecast
