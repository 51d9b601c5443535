#include "forecast/saved/folder.hpp"

#include <manynets/io/checksum.hpp>
#include <manynets/io/file.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>
#include <stdexcept>
#include <vector>

#include "forecast/saved/models.hpp"
#include "forecast/saved/state_file.hpp"

namespace forecast {
namespace {

namespace fs = std::filesystem;

Fingerprint fingerprint_of(const fs::path& path) {
  const manynets::detail::InputFile file(path);
  Fingerprint found{.bytes = static_cast<std::uint64_t>(file.size())};
  std::vector<char> piece(std::size_t{1} << 16);
  for (std::ptrdiff_t at = 0; at < file.size(); at += std::ssize(piece)) {
    const std::ptrdiff_t size = std::min(std::ssize(piece), file.size() - at);
    file.read(at, piece.data(), size);
    found.crc32 = manynets::detail::crc32_of(found.crc32, piece.data(), size);
  }
  return found;
}

/// The nets that belong to the state.jsonl at `path`. A pooled-*.safetensors that it does not list
/// may be the user's, whereas version 1 lists nothing and has two fixed names.
std::vector<std::string> nets_beside(const fs::path& path) {
  std::vector<std::string> names{lag_file, feature_file};
  std::error_code unknown;
  if (!fs::is_regular_file(path, unknown)) return names;
  std::ifstream in(path, std::ios::binary);
  for (const auto& [name, fingerprint] : listed_files(in)) names.push_back(name);
  return names;
}

std::runtime_error missing(const fs::path& path) {
  return std::runtime_error(path.string() + " is missing from the saved models");
}

}  // namespace

// Without O_NONBLOCK, opening a pipe would wait for a writer.
HeldFile::HeldFile(const apps::LockedFolder& folder, const fs::path& name)
    : name_(name),
      place_(folder.locate(name.filename().string())),
      file_(::open(place_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  const bool opened = file_ && ::fstat(file_.get(), &status) == 0;
  if (opened && S_ISREG(status.st_mode)) return;
  const std::string cause =
      opened ? "it is not a regular file" : std::generic_category().message(errno);
  throw csv::Error(csv::Diagnostic("cannot read " + name.string() + ": " + cause + ". Name ") +
                   &csv::Wording::saved_folder);
}

void HeldFile::read(const UsesPath& reader) const {
  const std::string alias = "/dev/fd/" + std::to_string(file_.get());
  if (std::error_code unknown; !fs::is_regular_file(alias, unknown)) {
    // This system has no path to an open file, so a change can only be noticed.
    reader(place_);
    struct stat held{}, named{};
    if (::fstat(file_.get(), &held) == 0 && ::stat(place_.c_str(), &named) == 0 &&
        held.st_ino == named.st_ino) {
      return;
    }
    throw std::runtime_error(name_.string() + " was replaced during this run. Run it again");
  }
  try {
    reader(alias);
  } catch (const std::runtime_error& error) {
    std::string message = error.what();
    const std::size_t at = message.find(alias);
    if (at == std::string::npos) throw;
    throw std::runtime_error(message.replace(at, alias.size(), name_.string()));
  }
}

State SavedFolder::open(const fs::path& folder) {
  folder_ = folder;
  nets_.clear();
  state_ = [&] {
    const apps::LockedFolder locked(folder);
    if (::access(folder.c_str(), W_OK) == 0) {
      try {
        locked.finish_commit();
      } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): `locate` finds them
      }
    }
    HeldFile held(locked, folder / state_file);
    for (const std::string& name : nets_beside(locked.locate(state_file))) {
      if (fs::exists(locked.locate(name))) nets_.try_emplace(name, locked, folder / name);
    }
    return held;
  }();

  StateFile saved;
  state_->read([&](const fs::path& path) {
    if (fs::file_size(path) > limits::state_bytes) {
      throw std::runtime_error(path.string() + " is larger than " +
                               std::to_string(limits::state_bytes >> 30) + " GiB");
    }
    std::ifstream in(path, std::ios::binary);
    saved = read_state(in, path);
  });
  if (!saved.files) return std::move(saved.state);

  std::erase_if(nets_, [&](const auto& entry) { return !saved.files->contains(entry.first); });
  for (const auto& entry : *saved.files) {
    if (!has(entry.first)) throw missing(folder / entry.first);
    nets_.at(entry.first).read([&](const fs::path& path) {
      if (fs::file_size(path) == entry.second.bytes && fingerprint_of(path) == entry.second) return;
      throw std::runtime_error(path.string() + " is damaged, or not from the same run as the " +
                               state_file + " beside it");
    });
  }
  return std::move(saved.state);
}

void SavedFolder::read(const std::string& name, const UsesPath& reader) const {
  if (!has(name)) throw missing(folder_ / name);
  nets_.at(name).read(reader);
}

void SavedFolder::copy_and_commit(apps::Output& output) const {
  const auto copy = [&](const std::string& name, const HeldFile& file) {
    file.read([&](const fs::path& path) {
      output.open(name) << std::ifstream(path, std::ios::binary).rdbuf();
    });
  };
  copy(state_file, state_.value());
  for (const auto& [name, file] : nets_) copy(name, file);
  output.commit([&] { return nets_beside(output.directory() / state_file); });
}

Models Models::open(const fs::path& folder) {
  const auto saved = std::make_shared<SavedFolder>();
  return {.state = saved->open(folder), .folder = saved};
}

Nets Models::copy_of(const std::string& file, const Design& design, std::size_t slots) const {
  if (!folder) return *nets.at(file);
  std::optional<Nets> loaded;
  folder->read(file, [&](const fs::path& path) { loaded.emplace(design, path, slots); });
  return std::move(*loaded);
}

bool is_output_file(std::string_view name) {
  if (name.ends_with(manynets::detail::partial_suffix)) {  // NAME.NUMBER.partial
    for (int part = 0; part < 2; ++part) name = name.substr(0, name.rfind('.'));
  }
  return std::ranges::count(report_files, name) > 0 || name == state_file || is_nets_file(name);
}

void save_and_commit(const Settings& settings, const State& state, const NetsWriters& nets,
                     apps::Output& output) {
  NetsFiles files;
  for (const auto& [name, write] : nets) {
    if (!is_nets_file(name) || files.size() == limits::nets_files) {
      throw std::logic_error("a saved folder cannot hold " + name);
    }
    const fs::path path = output.stage(name);
    write(path);
    files[name] = fingerprint_of(path);
  }
  write_state(state, files, output.open(state_file));
  check_stop(settings);
  output.commit([&] { return nets_beside(output.directory() / state_file); });
}

}  // namespace forecast
