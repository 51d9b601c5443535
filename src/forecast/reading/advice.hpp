// What the user should know about how the rows lie on their calendars.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "forecast/reading/input.hpp"
#include "forecast/rows.hpp"

namespace forecast {

class Advice {
 public:
  explicit Advice(const Input& input) : input_(input) {
    for (const Source& source : input.sources) {
      if (source.span.end > 0) examine(source);
      if (source.span.dead) dead_.add(source);
      series_ += source.span.end > 0 || source.span.dead ? 1 : 0;
    }
  }

  /// Early ends go before the other warnings, since they are a common harm.
  void add_to(csv::Diagnostics& warnings, csv::Diagnostics& notes) const {
    const Layout& layout = input_.layout;
    if (layout.origin == Origin::Default && !input_.future && early_.count > 0) {
      auto& list = 10 * early_.count >= series_ ? warnings : notes;
      list.insert(list.begin(),
                  tally(early_) + " ended before the table's last time, " + format(input_.end) +
                      ", and forecasts start where a series ends. Give " +
                      csv::option("origin", {"end"}) + " to forecast all from that time, or " +
                      csv::option("absent", {"zero"}) + " if no row means 0.");
    }
    if (silent_.count > 0) {
      warnings.insert(warnings.begin(),
                      "The forecasts take it that " + tally(silent_) +
                          " went on as before, though rows have long stopped coming. If no row "
                          "means 0, as for a product that is no longer sold, give " +
                          csv::option("absent", {"zero"}) + ".");
    }
    if (dead_.count > 0) {
      warnings.emplace_back("Left out: the history of " + tally(dead_) +
                            ", which ended more than " + std::to_string(limits::horizon) +
                            " steps before the times to forecast.");
    }
    if (other_step_.count > 0) {
      warnings.push_back(tally(other_step_) +
                         " went on in another step than the table's: " + other_step_name_ +
                         ", not " + input_.calendar().describe() + ". Split the table, or give " +
                         csv::option("step") + " to put all on one.");
    }
    if (const auto& coarser = input_.calendars.coarser; !coarser.empty()) {
      warnings.push_back(
          "The rows of " + tally({coarser.size(), &input_.sources[coarser[0].first]}) +
          " keep to another step than " + csv::option("step") + ": " + coarser[0].second +
          ". If they are totals of such steps, leave " + csv::option("step") + " out.");
    }
    if (plan_rows_ > 0) {
      warnings.push_back("The forecasts start after " + csv::counted(plan_rows_, "row") +
                         " without a target at the end of " + tally(planned_) +
                         ". To forecast those rows, give " + csv::option("origin", {"target"}) +
                         ".");
    }
    if (cut_.count > 0) {
      warnings.push_back("Left out: " + csv::counted(cut_rows_, "row") + " of " + tally(cut_) +
                         ", as only the last " + std::to_string(limits::steps) +
                         " steps are used. A longer " + csv::option("step") + " covers more.");
    }
    if (between_ > 0) {
      warnings.push_back(csv::Diagnostic("The ") + &csv::Wording::future + " has " +
                         csv::counted(between_, "row") + " off the history's steps, such as " +
                         first_between_ + ". Each got the forecast of the nearest step.");
    }
    if (!doubt_.empty()) warnings.push_back(doubt_);
    if (other_opening_.count > 0)
      notes.emplace_back(tally(other_opening_) +
                         " went on in a calendar of their own: " + other_opening_name_ + '.');
    if (guessed_zone_ && !input_.future) {
      notes.push_back(
          "The times ahead keep their offset from UTC. If clocks change in between, give " +
          csv::option("timezone") + ".");
    }
  }

 private:
  /// Some of the series.
  struct Some {
    std::size_t count = 0;
    const Source* first = nullptr;

    bool add(const Source& source) {
      if (count++ == 0) first = &source;
      return count == 1;
    }
  };

  std::string format(std::int64_t time) const { return input_.history.time_style.format(time); }

  std::string tally(const Some& some) const {
    if (some.first->key().empty()) return "the series";
    return std::to_string(some.count) + " of " + std::to_string(series_) + " series (" +
           csv::shown(csv::label(some.first->key())) + (some.count > 1 ? ", ...)" : ")");
  }

  void examine(const Source& source) {
    const Calendar& calendar = *source.calendar;
    const Span& span = source.span;
    const auto& times = source.history->times;
    const std::int64_t last = times[span.end - 1];

    if (calendar.open_after(span.origin, 1) <= calendar.reached(input_.end)) early_.add(source);
    const bool goes_on =
        input_.future ? source.future != nullptr : input_.layout.origin == Origin::End;
    if (goes_on && input_.layout.absent == Absent::Default && times.back() < input_.end &&
        calendar.open_steps(times.back(), input_.end) > 8)
      silent_.add(source);

    if (calendar.step() != input_.calendar().step()) {
      if (other_step_.add(source)) other_step_name_ = calendar.describe();
    } else if (&calendar != usual_) {
      if (calendar.describe() == usual_name_) {
        usual_ = &calendar;
      } else if (other_opening_.add(source)) {
        other_opening_name_ = calendar.describe();
      }
    }
    if (span.end < times.size() && !input_.future && input_.layout.origin == Origin::Default) {
      planned_.add(source);
      plan_rows_ += times.size() - span.end;
    }
    std::size_t cut = 0;
    for (std::size_t row = 0; row < span.first; ++row)
      cut += known(source.history->values[row * input_.history.width]) ? 1U : 0U;
    if (cut > 0) cut_.add(source);
    cut_rows_ += cut;

    guessed_zone_ |= calendar.zone().is_guessed();
    if (doubt_.empty()) {
      const auto ahead = static_cast<std::int64_t>(input_.horizon);
      doubt_ = calendar.doubt(
          last, ahead > 0 ? calendar.time(calendar.open_after(span.origin, ahead)) : last);
    }
    if (source.future != nullptr) examine_future(source);
  }

  void examine_future(const Source& source) {
    const auto& times = source.future->times;
    for (std::size_t row = 0; row < times.size(); ++row) {
      if (source.calendar->is_step(times[row])) continue;
      if (between_++ == 0)
        first_between_ = csv::shown(csv::time_phrase(source.future->time_text[row]));
    }
  }

  const Input& input_;
  const Calendar* usual_ = &input_.calendar();  ///< the latest that is like the table's
  std::string usual_name_ = usual_->describe();
  std::size_t series_ = 0, plan_rows_ = 0, cut_rows_ = 0, between_ = 0;
  Some early_, silent_, other_step_, other_opening_, planned_, cut_, dead_;
  std::string other_step_name_, other_opening_name_, first_between_;
  csv::Diagnostic doubt_;
  bool guessed_zone_ = false;
};

}  // namespace forecast
