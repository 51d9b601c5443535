// A run's results as columns. Keys are given by the frames' groups, so they keep their types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "forecast/report/outcome.hpp"
#include "frame.hpp"

namespace forecast::python {

/// One of the three is filled.
struct NamedColumn {
  std::string name;
  std::vector<float> numbers = {};
  std::vector<std::int64_t> counts = {};
  std::vector<std::string> texts = {};
};

struct Answer {
  std::vector<NamedColumn> forecasts;
  /// Without a future frame, each forecast's group in the history and its time, as in `Frame`.
  std::vector<std::int64_t> groups, times;
  std::vector<std::vector<std::string>> time_cells;

  std::vector<NamedColumn> models;  ///< those of models.csv, without the keys
  /// The models' rows: groups of the history, then those of the future that it lacks.
  std::vector<std::int64_t> known_groups, new_groups;

  std::vector<std::string> warnings;
  std::string summary;
};

/// All but the forecasts' rows, which one of the other two adds.
Answer answer_of(const Outcome& outcome, const Reading& history);
/// A row for each series and step, in the order of forecasts.csv.
void answer_horizon(const Outcome& outcome, const Frame& history, Answer& answer);
/// A row for each of `future`'s, in its order.
void answer_rows(const Outcome& outcome, const Frame& future, const Reading& reading,
                 Answer& answer);

}  // namespace forecast::python
