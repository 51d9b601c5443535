// Runs the forecast job on generated tables in a temporary folder.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "forecast/files.hpp"

namespace testing {

using Row = std::map<std::string, std::string>;

inline std::string slurp(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

/// For files without quotes.
inline std::vector<Row> parse(const std::string& file) {
  std::istringstream lines(file);
  std::vector<std::string> header;
  std::vector<Row> rows;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream in(line + ',');
    std::vector<std::string> cells;
    for (std::string cell; std::getline(in, cell, ',');) cells.push_back(cell);
    if (header.empty()) {
      header = cells;
      continue;
    }
    Row& row = rows.emplace_back();
    for (std::size_t i = 0; i < header.size(); ++i) row[header[i]] = cells.at(i);
  }
  return rows;
}

/// The lines "id,t,y" of one series for t in [first, end).
inline std::string lines(const std::string& id, int first, int end,
                         const std::function<double(int)>& y) {
  std::ostringstream out;
  for (int t = first; t < end; ++t) out << id << ',' << t << ',' << y(t) << '\n';
  return out.str();
}

inline forecast::TableSource in_memory(const std::string& file) {
  return [file](const csv::Columns& columns, const csv::Options& options) {
    std::istringstream in(file);
    return csv::read_table(in, columns, options);
  };
}

struct Job {
  std::filesystem::path folder;
  forecast::Settings settings{.columns = {{"id"}, "t", "y"}, .horizon = 3};
  forecast::Paths paths;
  std::string summary;

  Job() {
    std::string pattern = (std::filesystem::temp_directory_path() / "forecast-XXXXXX").string();
    folder = ::mkdtemp(pattern.data());
    paths.out = folder / "out";
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  void predict_from(const std::filesystem::path& saved) {
    settings = {.epochs = 0};
    paths.resume = saved;
  }

  /// Returns the rows of forecasts.csv.
  std::vector<Row> run(const std::string& history, const std::string& future = {}) {
    paths.history = folder / "history.csv";
    paths.future = future.empty() ? "" : folder / "future.csv";
    std::ofstream(paths.history) << history;
    if (!future.empty()) std::ofstream(paths.future) << future;
    summary = forecast::forecast_files(paths, settings).text(csv::command_line);
    return parse(file("forecasts.csv"));
  }

  std::string file(const std::string& name) const { return slurp(paths.out / name); }

  /// One column of models.csv, by id.
  Row models(const std::string& column) const {
    Row by_id;
    for (const Row& row : parse(file("models.csv"))) by_id[row.at("id")] = row.at(column);
    return by_id;
  }
};

}  // namespace testing
