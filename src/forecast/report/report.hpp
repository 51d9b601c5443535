// What a run has to say: in sentences, and as report.html.
#pragma once

#include <string>

#include "forecast/report/outcome.hpp"

namespace forecast {

struct Remarks {
  csv::Diagnostics warnings;  ///< on what may make forecasts wrong, gravest first
  csv::Diagnostics notes;     ///< on what was read and done
  std::string backtest;       ///< a small table of each method's errors, or nothing

  /// All of them, for a terminal.
  std::string text(const csv::Wording& wording) const;
};

Remarks remarks_on(const Outcome& outcome);

/// A saved folder is the same from either front end, so this has the command line's words.
std::string report_page(const Outcome& outcome, const Remarks& remarks);

}  // namespace forecast
