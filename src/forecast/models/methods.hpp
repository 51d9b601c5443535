// Every method's forecasts of one series, from origins that rise.
#pragma once

#include <optional>

#include "forecast/models/smoothing.hpp"
#include "forecast/models/sparse.hpp"

namespace forecast {

/// What the nets say for each origin and step ahead. Either is empty without such nets.
struct Answers {
  Rows corrections = {};  ///< the lag net's
  Rows pooled = {};       ///< forecasts of `Series::rest`
  bool blends_pooled = false;
};

class Methods {
 public:
  /// `sales` is null unless the series is a slow seller whose median is wanted.
  Methods(const Series& series, const Answers& answers, const SparseSales* sales);

  /// Moves on to an origin, whose answers are in that row.
  void start_from(std::size_t origin, std::size_t row);
  /// `reported` gets each method's forecast in the target's units, and the plain ones without the
  /// features' effect, since the report compares with those.
  Trial forecast(std::size_t ahead, PerMethod<float>* reported = nullptr);

 private:
  float tamed(float rest, double limit) const;
  float levelled(Smoother& smoother, std::size_t ahead) const;
  float yearly_move(std::size_t from, std::size_t to) const;
  void report(const Trial& trial, PerMethod<float>& reported) const;

  const Series& series_;
  const Answers& answers_;
  const SparseSales* sales_;
  Smoother smoother_, other_;
  std::size_t next_ = 0, row_ = 0, last_ = 0;
  std::vector<std::size_t> last_in_phase_;  // one past the step, or 0 for none
  std::vector<float> rest_in_units_;        // of the known steps
  float lowest_, highest_;                  // of the rest so far
  float average_ = 0, plain_average_ = 0;
};

}  // namespace forecast
