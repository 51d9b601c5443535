#include "labels.hpp"

#include <unordered_map>
#include <utility>

namespace forecast::python {
namespace {

std::int64_t group_of(const Source& source, const Given& given) {
  return static_cast<std::int64_t>(given.index.groups.at(source.key()));
}

/// A step's time as in `csv::Frame`: seconds, or else a position in `Labels::time_cells`.
class Times {
 public:
  Times(const Input& input, const csv::Frame& history, Labels& labels)
      : input_(input), history_(history), cells_(labels.time_cells) {}

  std::int64_t of(const Source& source, std::int64_t step) {
    const Calendar& calendar = *source.calendar;
    if (history_.has_seconds())
      return history_.zone.empty() ? calendar.zone().local(calendar.time(step))
                                   : calendar.time(step);
    const auto [entry, is_new] =
        codes_.try_emplace(calendar.spell(step, input_.history.time_style), std::ssize(codes_));
    if (is_new) cells_.push_back(csv::time_cells(entry->first));
    return entry->second;
  }

 private:
  const Input& input_;
  const csv::Frame& history_;
  std::vector<std::vector<std::string>>& cells_;
  std::unordered_map<std::string, std::int64_t> codes_;
};

void label_horizon(const Input& input, const csv::Frame& history, Labels& labels) {
  Times times(input, history, labels);
  for (std::size_t k = 0; k < input.sources.size(); ++k) {
    const Source& source = input.sources[k];
    for (std::int64_t ahead = 1; std::cmp_less_equal(ahead, input.horizon); ++ahead) {
      labels.groups.push_back(labels.known_groups[k]);
      labels.times.push_back(
          times.of(source, source.calendar->open_after(source.span.origin, ahead)));
    }
  }
}

void label_validation(const Answer& answer, const csv::Frame& history, Labels& labels) {
  Times times(*answer.input, history, labels);
  for (const CrossValidation::Row& row : answer.validation.rows) {
    const Source& source = answer.input->sources[row.source];
    labels.groups.push_back(labels.known_groups[row.source]);
    labels.times.push_back(times.of(source, row.step));
    labels.origins.push_back(times.of(source, row.origin));
  }
  labels.origin_names = origin_columns(answer.input->history);
}

void order_rows(const Input& input, const Given& future, Labels& labels) {
  std::vector<std::size_t> firsts(future.frame.keys.size());  // each group's first forecast
  std::size_t forecasts = 0;
  for (const Source& source : input.sources) {
    if (source.future == nullptr) continue;
    firsts[future.index.groups.at(source.key())] = forecasts;
    forecasts += source.future->times.size();
    if (source.history == nullptr) labels.new_groups.push_back(group_of(source, future));
  }
  for (std::size_t row = 0; row < future.frame.groups.size(); ++row) {
    const std::size_t first = firsts[static_cast<std::size_t>(future.frame.groups[row])];
    labels.order.push_back(static_cast<std::int64_t>(first + future.index.positions[row]));
  }
}

}  // namespace

Labels labels_of(const Answer& answer, const Given& history, const Given* future) {
  const Input& input = *answer.input;
  Labels labels;
  for (const Source& source : input.sources) {
    if (source.history != nullptr) labels.known_groups.push_back(group_of(source, history));
  }
  if (answer.settings.origins > 0) {
    label_validation(answer, history.frame, labels);
  } else if (future != nullptr) {
    order_rows(input, *future, labels);
  } else {
    label_horizon(input, history.frame, labels);
  }
  return labels;
}

}  // namespace forecast::python
