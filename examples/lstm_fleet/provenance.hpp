// Which data a store's models were trained on. The store cannot see that, so a file in it has a
// checksum for each model's series.
#pragma once

#include "lstm_fleet/job.hpp"

namespace lstm_fleet {

class Provenance {
 public:
  Provenance(const UserData& data, const std::filesystem::path& store)
      : path_(store / "data.checksums"), current_(static_cast<std::size_t>(data.models())) {
    for (std::size_t id = 0; id < current_.size(); ++id) current_[id] = data.checksum(id);
    if (mn::detail::present(path_)) {
      const mn::detail::InputFile file(path_);
      if (file.size() == bytes()) {
        stored_.resize(current_.size());
        file.read(0, stored_.data(), bytes());
      }
    }
    next_ = current_;
    if (!mn::detail::Folder::exists(store)) return;
    const mn::detail::Folder folder(store);
    if (folder.manifest().models != data.models()) {
      next_ = stored_;  // the fit will refuse this job
      return;
    }
    std::optional<std::vector<std::uint64_t>> failures;  // which have nothing to be stale
    const auto failed = [&](std::uint64_t id) {
      if (!failures) failures = mn::Store<Net>(store).failed();
      return std::ranges::binary_search(*failures, id);
    };
    for (const Index chunk : folder.written()) {
      for (const std::uint64_t id : folder.manifest().ids_of(chunk)) {
        const bool older = stored_.empty() && newer(data.file(id), folder.chunk_path(chunk));
        const std::uint32_t then = older ? unknown : stored_.empty() ? current_[id] : stored_[id];
        if (then == current_[id] || failed(id)) continue;
        next_[id] = then;
        (then == unknown ? doubtful : changed).push_back(id);
      }
    }
  }

  std::vector<std::uint64_t> changed;
  /// Trained before the store had checksums, and older than their files.
  std::vector<std::uint64_t> doubtful;

  /// Notes that these models were trained again, other than those whose series could not be read.
  void retrained(const std::vector<std::uint64_t>& ids, const mn::StreamReport& report) {
    if (report.interrupted || report.load_errors.size() == report.most_errors) return;
    for (const std::uint64_t id : ids) {
      if (std::ranges::count(report.load_errors, id, &mn::LoadError::id) == 0)
        next_[id] = current_[id];
    }
    for (auto* list : {&changed, &doubtful}) {
      std::erase_if(*list, [&](std::uint64_t id) { return next_[id] == current_[id]; });
    }
  }

  /// Every shard writes the same bytes, and a read-only store needs none.
  void save() {
    const std::filesystem::path store = path_.parent_path();
    std::filesystem::create_directories(store);
    if (next_ == stored_ || ::access(store.c_str(), W_OK) != 0) return;
    mn::detail::AtomicFile file(path_);
    file.write(0, next_.data(), bytes());
    file.commit();
    stored_ = next_;
  }

 private:
  static constexpr std::uint32_t unknown = 1;

  static bool newer(const std::filesystem::path& file, const std::filesystem::path& than) {
    std::error_code absent;
    return last_write_time(file, absent) > last_write_time(than, absent);
  }

  Index bytes() const { return 4 * std::ssize(current_); }

  std::filesystem::path path_;
  std::vector<std::uint32_t> current_, stored_, next_;
};

}  // namespace lstm_fleet
