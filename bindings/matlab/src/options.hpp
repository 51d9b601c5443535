// The library's option structs, from the struct of name-value pairs that the user gave.
#pragma once

#include <list>

#include "value.hpp"

namespace gateway {

/// The names in a group of the library's table of options, as MATLAB spells them.
Words option_names(const std::string& group);
/// The name of a choice of one of a fit's options.
std::string fit_choice(const std::string& option, std::int64_t number);

std::int64_t read_precision(const Value& options);
mn_fleet_options read_fleet_options(const Value& options);
mn_view read_view(const Value& options);
mn_predict_options read_predict_options(const Value& options);
std::int64_t read_threads(const Value& options);
std::int64_t read_change_settings(const Value& options);

/// Owns what its struct points to, so it stays where it is.
class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

/// A list of texts, as the library takes one.
class Texts : Pinned {
 public:
  explicit Texts(std::vector<std::string> words);

  const char* const* list() const { return list_of(pointers_); }
  std::int64_t count() const { return count_of(pointers_); }

 private:
  std::vector<std::string> words_;
  std::vector<const char*> pointers_;
};

/// The options InputNames and TargetNames.
class Names {
  Texts inputs_, targets_;

 public:
  explicit Names(const Value& options);

  const mn_names values;
};

/// Options by their names in the library's table.
class Settings : Pinned {
 protected:
  /// Adds those of these groups that were given.
  void take(const Value& options, const Words& groups);

  std::vector<mn_setting> settings;

 private:
  mn_numbers read(const mn_option& row, const Value& value);

  std::list<std::vector<double>> lists_;
};

class TrainerOptions : Settings {
 public:
  explicit TrainerOptions(const Value& options);

  mn_trainer_options values = MN_TRAINER_OPTIONS_INIT;

 private:
  std::string loss_, optimizer_;
};

struct FitOptions : Settings {
  explicit FitOptions(const Value& options);

  mn_fit_options values = MN_FIT_OPTIONS_INIT;
  mn_view view;
  bool wants_epochs;
};

}  // namespace gateway
