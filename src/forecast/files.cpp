#include "forecast/files.hpp"

#include <optional>
#include <sstream>
#include <utility>

#include "forecast/saved/folder.hpp"
#include "forecast/work.hpp"

namespace forecast {
namespace {

csv::Table read_with_progress(const std::filesystem::path& path, const csv::Columns& columns,
                              csv::Options options, const Settings& settings) {
  std::error_code unknown;
  const auto size = std::filesystem::file_size(path, unknown);
  Progress progress(settings, "Reading ", unknown ? 0 : static_cast<double>(size) / 1e6, "MB");
  options.on_progress = [&, before = std::uint64_t{0}](std::uint64_t bytes) mutable {
    progress.advance(static_cast<double>(bytes - std::exchange(before, bytes)) / 1e6);
  };
  csv::Table table = csv::read_table(path, columns, options);
  progress.finish();
  return table;
}

void check_overwriting(const Paths& paths) {
  for (const char* name : report_files) {
    for (const auto& path : {paths.history, paths.future}) {
      if (std::error_code absent; !std::filesystem::equivalent(path, paths.out / name, absent))
        continue;
      throw csv::Error(path.string() + " would be overwritten. Choose another " +
                       csv::option("out"));
    }
  }
}

void write_reports(const Answer& answer, const std::function<std::ostream&(const char*)>& open) {
  write_forecasts(answer.outcome(), answer.forecasts, open(forecasts_file));
  write_series(answer.outcome(), answer.series, open(series_file));
  if (answer.settings.origins > 0)
    write_cross_validation(answer.outcome(), answer.validation, open(validation_file));
  check_stop(answer.settings);
  open(page_file) << report_page(answer.outcome(), answer.remarks);
}

void save_models(const Settings& settings, const Models& models, apps::Output& output) {
  if (models.folder) return models.folder->copy_and_commit(output);
  NetsWriters writers;
  for (const auto& [file, nets] : models.nets) writers[file] = std::bind_front(&Nets::save, nets);
  save_and_commit(settings, models.state, writers, output);
}

}  // namespace

Remarks forecast_files(const Paths& paths, const Settings& settings) {
  std::optional<Models> earlier;
  if (!paths.resume.empty()) earlier = Models::open(paths.resume);
  std::optional<apps::Output> output;
  const auto history = [&](const csv::Columns& columns, const csv::Options& options) {
    // Only sound settings get this far, and a bad folder still fails before the work.
    check_overwriting(paths);
    output.emplace(paths.out, is_output_file);
    return read_with_progress(paths.history, columns, options, settings);
  };
  const auto future = [&](const csv::Columns& columns, const csv::Options& options) {
    return csv::read_table(paths.future, columns, options);
  };
  const Answer answer = run(settings, history, paths.future.empty() ? TableSource() : future,
                            earlier ? &*earlier : nullptr);
  write_reports(answer, [&](const char* name) -> std::ostream& { return output->open(name); });
  save_models(settings, answer.models, *output);
  return answer.remarks;
}

Folder::Folder(const Answer& answer) : models_(answer.models) {
  std::map<std::string, std::ostringstream> texts;
  write_reports(answer, [&](const char* name) -> std::ostream& { return texts[name]; });
  for (auto& [name, text] : texts) reports_[name] = std::move(text).str();
}

Folder::Folder(const std::filesystem::path& saved) : models_(Models::open(saved)) {
  const apps::LockedFolder locked(saved);
  for (const char* name : report_files) {
    const std::filesystem::path path = locked.locate(name);
    if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) continue;
    std::ostringstream text;
    if (text << std::ifstream(path, std::ios::binary).rdbuf())
      reports_[name] = std::move(text).str();
  }
}

void Folder::save(const std::filesystem::path& path) const {
  apps::Output output(path, is_output_file);
  for (const auto& [name, text] : reports_) output.write(name, text);
  save_models({}, models_, output);
}

}  // namespace forecast
