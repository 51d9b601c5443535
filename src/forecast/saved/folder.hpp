// The folder of saved models, which is read and replaced as one.
#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include <optional>

#include <string>
#include <string_view>

#include "forecast/saved/state.hpp"
#include "support/output.hpp"

namespace forecast {

using UsesPath = std::function<void(const std::filesystem::path&)>;

/// A file that stays as it was when it was opened, though another takes its name.
class HeldFile {
 public:
  HeldFile(const apps::LockedFolder& folder, const std::filesystem::path& name);

  /// Calls `reader` with a path to the file, which errors then call by its name.
  void read(const UsesPath& reader) const;

 private:
  std::filesystem::path name_;
  std::filesystem::path place_;
  manynets::detail::Descriptor file_;
};

/// The files of one earlier run. They are held open, so a later run neither waits for this one nor
/// changes what it reads.
class SavedFolder {
 public:
  /// Throws, and names the file, if one is damaged or from another run.
  State open(const std::filesystem::path& folder);

  bool has(const std::string& name) const { return nets_.contains(name); }

  /// Calls `reader` with a path to the nets file `name`.
  void read(const std::string& name, const UsesPath& reader) const;

  /// Puts the models into `output` as they are, and commits it.
  void copy_and_commit(apps::Output& output) const;

 private:
  std::filesystem::path folder_;
  std::optional<HeldFile> state_;
  std::map<std::string, HeldFile> nets_;
};

/// By the name of their file: lag_file, feature_file or pooled-*.safetensors.
using NetsWriters = std::map<std::string, UsesPath>;

/// Whether a run may write a file of this name.
bool is_output_file(std::string_view name);

/// Adds the models to `output` and commits it, unless the user has asked to stop. An earlier run's
/// other nets go.
void save_and_commit(const Settings& settings, const State& state, const NetsWriters& nets,
                     apps::Output& output);

}  // namespace forecast
