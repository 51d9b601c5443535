// The keys and times of a run's rows. They refer to the frames' groups, and so keep their types.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "forecast/run.hpp"
#include "table/frame.hpp"

namespace forecast::python {

struct Labels {
  /// The series: groups of the history, then those of the future that it lacks.
  std::vector<std::int64_t> known_groups, new_groups;
  /// Without a future frame, each forecast's group in the history and its time, as in `csv::Frame`.
  std::vector<std::int64_t> groups, times;
  std::vector<std::vector<std::string>> time_cells;
  /// With one, the forecast for each of its rows.
  std::vector<std::int64_t> order;
  /// With a cross-validation, the rows are its own, and also have these times and their columns.
  std::vector<std::int64_t> origins;
  std::vector<std::string> origin_names;
};

/// A frame, and where its rows went once it has been read.
struct Given {
  csv::Frame frame;
  csv::FrameIndex index;
};

/// `future` may be null.
Labels labels_of(const Answer& answer, const Given& history, const Given* future);

}  // namespace forecast::python
