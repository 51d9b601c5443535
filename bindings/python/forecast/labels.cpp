#include "labels.hpp"

#include <unordered_map>

namespace forecast::python {
namespace {

std::int64_t group_of(const Source& source, const Given& given) {
  return static_cast<std::int64_t>(given.index.groups.at(source.key()));
}

void label_horizon(const Input& input, const csv::Frame& history, Labels& labels) {
  std::unordered_map<std::string, std::int64_t> codes;
  const auto time_of = [&](const Source& source, std::size_t row) {
    if (history.has_seconds()) {
      const Calendar& calendar = *source.calendar;
      const auto count = static_cast<std::int64_t>(row) + 1;
      const std::int64_t time = calendar.time(calendar.open_after(source.span.origin, count));
      return history.zone.empty() ? calendar.zone().local(time) : time;
    }
    const auto [entry, is_new] = codes.try_emplace(input.time_text(source, row), std::ssize(codes));
    if (is_new) labels.time_cells.push_back(csv::time_cells(entry->first));
    return entry->second;
  };
  for (std::size_t k = 0; k < input.sources.size(); ++k) {
    for (std::size_t row = 0; row < input.horizon; ++row) {
      labels.groups.push_back(labels.known_groups[k]);
      labels.times.push_back(time_of(input.sources[k], row));
    }
  }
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
  future != nullptr ? order_rows(input, *future, labels)
                    : label_horizon(input, history.frame, labels);
  return labels;
}

}  // namespace forecast::python
