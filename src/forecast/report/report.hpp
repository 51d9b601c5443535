// The summary for the terminal, and report.html.
#pragma once

#include <string>

#include "forecast/report/tables.hpp"

namespace forecast {

class Report {
 public:
  explicit Report(const Outcome& outcome) : outcome_(outcome) {}

  std::string text() const;
  std::string html() const;

 private:
  const Outcome& outcome_;
};

}  // namespace forecast
