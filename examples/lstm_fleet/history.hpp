// One of the user's series, cut into windows that span no gap in its times.
#pragma once

#include <manynets/scale.hpp>

#include <memory>
#include <vector>

#include "forecast/calendar/calendar.hpp"
#include "lstm_fleet/series.hpp"

namespace lstm_fleet {

struct History {
  using Cells =
      Eigen::Map<const Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;

  std::shared_ptr<const csv::Table> table;  ///< keeps `series` alive
  const csv::Series* series;
  std::shared_ptr<const forecast::Calendar> calendar;

  /// The target and then the features, in a row for each time.
  Cells cells() const {
    return {series->values.data(), std::ssize(series->times), static_cast<Index>(table->width)};
  }

  std::int64_t time(Index row) const { return series->times[static_cast<std::size_t>(row)]; }

  /// The rows up to the last target. Later ones only give the features of steps to forecast.
  Index known() const {
    Index rows = cells().rows();
    while (rows > 0 && std::isnan(cells()(rows - 1, 0))) --rows;
    return rows;
  }

  /// The calendar's steps that have no row, just before this one.
  Index missing_before(Index row) const {
    return row == 0 ? 0 : calendar->missing_steps(time(row - 1), time(row));
  }

  /// The first row after the last gap in rows [0, end), or 0 if they have none.
  Index run_start(Index end) const {
    Index row = std::max<Index>(end - 1, 0);
    while (row > 0 && missing_before(row) == 0) --row;
    return row;
  }

  /// Whole windows, one after another, counted back from the end of each run of consecutive steps.
  /// A row holds the last target and its own features, as in a generated series. So the first row
  /// of a run only gives its target to the second.
  mn::ModelData<float> windows(Index length) const {
    std::vector<Index> starts;  // the latest first
    for (Index end = known(); end > 0;) {
      const Index first = run_start(end);
      for (Index start = end - length; start > first; start -= length) starts.push_back(start);
      end = first;
    }
    mn::ModelData<float> data;
    Index at = std::ssize(starts) * length;
    data.inputs.resize(at, cells().cols());
    data.targets.resize(at, 1);
    for (const Index start : starts) {
      at -= length;
      data.inputs.middleRows(at, length) = cells().middleRows(start, length);
      data.inputs.col(0).segment(at, length) = cells().col(0).segment(start - 1, length);
      data.targets.middleRows(at, length) = cells().col(0).segment(start, length);
    }
    return data;
  }
};

}  // namespace lstm_fleet
