// One step's forecast as a mixture of its readings: business as usual, a latest shift that has
// passed, a bulk order, and a pause.
#pragma once

#include "forecast/models/result.hpp"
#include "forecast/models/skew.hpp"
#include "forecast/models/sparse.hpp"
#include "forecast/models/uncertainty.hpp"

namespace forecast {

struct Outlook {
  double middle = 0, miss = 0;  ///< the blend and its mean absolute error, on the nets' scale
  float median = 0;             ///< the blend in the target's units
  double paused = 0;            ///< the chance of a 0
  double bulk = 0;              ///< the chance of a bulk order, if it is not paused
  double passed = 0;            ///< the chance that the latest shift is over
  const SparseSales* sales = nullptr;  ///< for a slow seller
  float sparse_mean = 0;
  const Skew* skew = nullptr;
};

class Distribution {
 public:
  Distribution(const Series& series, const Uncertainty& uncertainty, const Outlook& outlook);

  Forecast forecast() const;
  float quantile(double level) const;

 private:
  double offset(double level) const;
  float usual_quantile(double level) const;
  double with_shift_passing(double level) const;
  float point(float median) const;

  const Series& series_;
  const Uncertainty& uncertainty_;
  Outlook outlook_;
};

}  // namespace forecast
