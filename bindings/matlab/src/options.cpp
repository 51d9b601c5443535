#include "options.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "library.hpp"

namespace gateway {
namespace {

using Rows = std::vector<const mn_option*>;

/// The rows of the library's table in a group. Two groups are ours: "any loss" has the options of
/// every loss, and "any optimizer" those of every optimizer.
Rows rows_of(const std::string& group) {
  Rows rows;
  const auto at = LIBRARY(mn_option_at);
  for (std::int64_t i = 0; const mn_option* row = at(i); ++i) {
    if (row->group == group) rows.push_back(row);
    if (std::string("any ") + row->group != group) continue;
    for (const mn_option* inner : rows_of(row->name)) rows.push_back(inner);
  }
  return rows;
}

/// "learning_rate" becomes "LearningRate", or as a choice "learningRate".
std::string camel(const std::string& name, bool capital = true) {
  std::string result;
  for (const char c : name) {
    if (c != '_') result += capital ? static_cast<char>(std::toupper(c)) : c;
    capital = c == '_';
  }
  return result;
}

Words choices_of(const mn_option& row) {
  Words words;
  std::istringstream all(row.choices);
  for (std::string word; all >> word;) words.push_back(camel(word, false));
  return words;
}

std::string chosen(const Value& value, const Words& names) {
  return names[value.given() ? to_size(value.choice(names)) : 0];
}

std::vector<double> read_split(const Value& split, const Words& kinds) {
  const std::int64_t kind =
      (split.is_cell() && split.count() > 0 ? split.cell(0) : split).choice(kinds);
  const bool has_amount = kind != MN_SPLIT_NONE && kind != MN_SPLIT_BOOTSTRAP;
  if ((split.is_cell() ? split.count() : 1) != (has_amount ? 2U : 1U)) {
    split.reject("must be like {'last', 0.2}, {'lastSamples', 8}, {'folds', 5} or 'bootstrap'");
  }
  if (has_amount && kind != MN_SPLIT_LAST) split.cell(1).integer();
  return {static_cast<double>(kind), has_amount ? split.cell(1).number() : 0};
}

}  // namespace

Words option_names(const std::string& group) {
  Words names;
  for (const mn_option* row : rows_of(group)) {
    const std::string name = camel(row->name);
    if (std::count(names.begin(), names.end(), name) == 0) names.push_back(name);
  }
  return names;
}

std::string fit_choice(const std::string& option, std::int64_t number) {
  for (const mn_option* row : rows_of("fit")) {
    if (row->name == option) return choices_of(*row).at(to_size(number));
  }
  return "";
}

std::int64_t read_precision(const Value& options) {
  return chosen(options.field("Precision"), {"single", "double"}) == "single" ? MN_FLOAT
                                                                              : MN_DOUBLE;
}

mn_fleet_options read_fleet_options(const Value& options) {
  mn_fleet_options values = MN_FLEET_OPTIONS_INIT;
  values.type = read_precision(options);
  values.first_id = 1;
  options.field("Seed").read(values.seed);
  options.field("FirstId").read(values.first_id);
  return values;
}

mn_view read_view(const Value& options) {
  mn_view values = MN_VIEW_INIT;
  const Value view = options.field("View");
  if (view.absent()) return values;
  if (!view.is_struct() || !view.field("Kind").given()) {
    view.reject("must come from manynets.series, manynets.windows or manynets.sequences");
  }
  view.field("Kind").read_choice(values.kind, {"rows", "series", "windows", "sequences"});
  view.field("Truncation").read(values.truncation);
  view.field("Length").read(values.length);
  view.field("Stride").read(values.stride);
  view.field("Targets").read_choice(values.targets, {"last", "every"});
  return values;
}

mn_predict_options read_predict_options(const Value& options) {
  mn_predict_options values = MN_PREDICT_OPTIONS_INIT;
  values.threads = read_threads(options);
  options.field("Dropout").read(values.dropout);
  options.field("Draw").read(values.draw);
  options.field("MemoryMb").read(values.memory_mb);
  return values;
}

std::int64_t read_threads(const Value& options) {
  std::int64_t threads = 0;
  options.field("Threads").read(threads);
  return threads;
}

std::int64_t read_change_settings(const Value& options) {
  std::int64_t change = 0;
  options.field("ChangeSettings").read_flag(change);
  return change;
}

Texts::Texts(std::vector<std::string> words) : words_(std::move(words)) {
  for (const std::string& word : words_) pointers_.push_back(word.c_str());
}

Names::Names(const Value& options)
    : inputs_(options.field("InputNames").texts()),
      targets_(options.field("TargetNames").texts()),
      values{inputs_.list(), inputs_.count(), targets_.list(), targets_.count()} {}

void Settings::take(const Value& options, const Words& groups) {
  for (const std::string& group : groups) {
    for (const mn_option* row : rows_of(group)) {
      const Value value = options.field(camel(row->name).c_str());
      if (value.given()) settings.push_back({row->name, read(*row, value)});
    }
  }
}

mn_numbers Settings::read(const mn_option& row, const Value& value) {
  if (row.optional != 0 && value.absent()) return row.preset;
  switch (row.kind) {
    case MN_OPTION_COUNT:
      return {static_cast<double>(value.integer()), nullptr, 0};
    case MN_OPTION_FLAG:
      return {value.flag() ? 1.0 : 0.0, nullptr, 0};
    case MN_OPTION_CHOICE:
      return {static_cast<double>(value.choice(choices_of(row))), nullptr, 0};
    case MN_OPTION_LAYERS:
      if (value.is_logical()) value.reject("must list the numbers of layers: use find");
      break;
    default:
      if (row.kind == MN_OPTION_NUMBER || (row.kind == MN_OPTION_PER_MODEL && value.count() == 1))
        return {value.number(), nullptr, 0};
  }
  lists_.push_back(row.kind == MN_OPTION_SPLIT ? read_split(value, choices_of(row))
                                               : value.numbers());
  return {0, list_of(lists_.back()), count_of(lists_.back())};
}

TrainerOptions::TrainerOptions(const Value& options)
    : loss_(chosen(options.field("Loss"), option_names("loss"))),
      optimizer_(chosen(options.field("Optimizer"), option_names("optimizer"))) {
  const Words own = option_names(loss_);
  for (const mn_option* row : rows_of("any loss")) {
    const Value value = options.field(camel(row->name).c_str());
    if (value.given() && std::count(own.begin(), own.end(), value.name()) == 0)
      value.reject(std::string("only the loss ") + row->group + " has that");
  }
  take(options, {loss_, "any optimizer", "trainer", "schedule"});
  values.loss = loss_.c_str();
  values.optimizer = optimizer_.c_str();
  values.settings = list_of(settings);
  values.setting_count = count_of(settings);
  values.count_from = 1;
}

FitOptions::FitOptions(const Value& options)
    : view(read_view(options)), wants_epochs(options.field("OnEpoch").given()) {
  take(options, {"fit"});
  options.field("History").read_flag(values.history);  // for the report
  values.settings = list_of(settings);
  values.setting_count = count_of(settings);
}

}  // namespace gateway
