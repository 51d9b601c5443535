#include "fitted.hpp"

#include <fstream>
#include <sstream>

#include "forecast/reading/files.hpp"
#include "forecast/report/report.hpp"

namespace forecast::python {
namespace {

std::map<std::string, std::string> reports_of(const Outcome& outcome) {
  std::ostringstream forecasts, models;
  write_forecasts(outcome, forecasts);
  write_models(outcome, models);
  check_stop(outcome.settings);
  return {{"forecasts.csv", std::move(forecasts).str()},
          {"models.csv", std::move(models).str()},
          {"report.html", Report(outcome).html()}};
}

}  // namespace

std::pair<Answer, std::unique_ptr<Fitted>> Fitted::run(Job job) {
  auto fitted = std::make_unique<Fitted>();
  Settings& settings = fitted->settings_ = std::move(job.settings);
  settings.columns = job.history.columns;
  if (job.future != nullptr) settings.future = job.future->name;
  Models models;
  if (job.earlier != nullptr) {
    settings.resume = "models";
    models.state = job.earlier->state_;
  }
  settle(settings, models.state);

  csv::Options options = settings.reading;
  options.on_progress = [&](std::uint64_t) { check_stop(settings); };
  for (const Profile& profile : models.state.profiles) keep_padding(profile.key, options);
  Reading history = read_frame(job.history, options);
  std::optional<Reading> future;
  if (job.future != nullptr) {
    options = future_options(settings, history.table);
    for (const csv::Series& series : history.table.series) keep_padding(series.key, options);
    future = read_frame(*job.future, options);
  }
  const Input input(std::move(history.table),
                    future ? std::optional(std::move(future->table)) : std::nullopt, settings);
  check_stop(settings);

  const std::vector<Result> results =
      solve(settings, input, job.earlier != nullptr ? job.earlier->restore() : Restore(), models);
  const Outcome outcome{settings, input, models.state, results};
  Answer answer = answer_of(outcome, history);
  if (future) {
    answer_rows(outcome, *job.future, *future, answer);
  } else {
    answer_horizon(outcome, job.history, answer);
  }
  if (!job.keeps) return {std::move(answer), nullptr};

  fitted->reports_ = reports_of(outcome);
  for (const auto& [file, nets] : nets_of(models)) {
    if (nets != nullptr) fitted->nets_[file] = nets->clone();
  }
  fitted->state_ = std::move(models.state);
  settings.stop = nullptr;
  return {std::move(answer), std::move(fitted)};
}

Restore Fitted::restore() const {
  if (folder_) return restore_from(*folder_);
  return [this](const std::string& file, const Design&, const Settings& settings, std::size_t slots,
                std::size_t) { return nets_.at(file)->resumed(settings, slots); };
}

std::unique_ptr<Fitted> Fitted::load(const std::filesystem::path& folder) {
  auto fitted = std::make_unique<Fitted>();
  fitted->state_ = fitted->folder_.emplace().open(folder);
  const apps::LockedFolder locked(folder);
  for (const char* name : {"forecasts.csv", "models.csv", "report.html"}) {
    const std::filesystem::path path = locked.locate(name);
    if (std::error_code unknown; !std::filesystem::is_regular_file(path, unknown)) continue;
    std::ostringstream text;
    if (text << std::ifstream(path, std::ios::binary).rdbuf())
      fitted->reports_[name] = std::move(text).str();
  }
  return fitted;
}

void Fitted::save(const std::filesystem::path& folder) const {
  apps::Output output(folder, is_output_file);
  for (const auto& [name, text] : reports_) output.write(name, text);
  if (folder_) return folder_->copy_and_commit(output);
  std::vector<NamedNets> named;
  named.reserve(nets_.size());
  for (const auto& [file, nets] : nets_) named.push_back({file, nets.get()});
  save_and_commit(settings_, state_, named, output);
}

}  // namespace forecast::python
