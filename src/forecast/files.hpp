// A run's folder: its reports and models. See docs/forecast.md.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "forecast/run.hpp"

namespace forecast {

/// `future` and `resume` may be empty.
struct Paths {
  std::filesystem::path history = {}, future = {}, resume = {}, out = {};
};

/// Runs on CSV files, and writes the folder `out`. If it throws, that folder's files are as they
/// were.
Remarks forecast_files(const Paths& paths, const Settings& settings);

/// Such a folder in memory. It never changes, so threads may share one.
class Folder {
 public:
  explicit Folder(const Answer& answer);
  explicit Folder(const std::filesystem::path& saved);

  void save(const std::filesystem::path& path) const;
  const Models& models() const { return models_; }

 private:
  Models models_;
  std::map<std::string, std::string> reports_;  ///< by file
};

}  // namespace forecast
