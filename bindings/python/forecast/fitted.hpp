// What the program keeps in its folder, held in memory.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "answer.hpp"
#include "forecast/steps.hpp"
#include "frame.hpp"

namespace forecast::python {

/// Never changes, so threads may share one, and a run that fails or is stopped harms none.
class Fitted {
 public:
  struct Job {
    Settings settings;
    const Frame& history;
    const Frame* future = nullptr;
    const Fitted* earlier = nullptr;  ///< the models to go on from
    bool keeps = false;               ///< whether the run's models are wanted
  };

  /// The models are null unless the job keeps them.
  static std::pair<Answer, std::unique_ptr<Fitted>> run(Job job);

  static std::unique_ptr<Fitted> load(const std::filesystem::path& folder);
  void save(const std::filesystem::path& folder) const;

  const State& state() const { return state_; }

 private:
  Restore restore() const;

  Settings settings_;  ///< which the nets refer to
  State state_;
  std::map<std::string, std::unique_ptr<Nets>> nets_;  ///< by file
  std::optional<SavedFolder> folder_;                  ///< has the nets of loaded models
  std::map<std::string, std::string> reports_;         ///< by file
};

}  // namespace forecast::python
