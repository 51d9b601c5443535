// Models of other data than today's are never passed off as current.
#pragma once

#include <iostream>

#include "lstm_fleet/job.hpp"

namespace lstm_fleet {

struct Stale {
  std::vector<std::uint64_t> changed;
  std::vector<std::uint64_t> doubtful;  ///< have no record of their data, whose file is newer
};

inline Stale stale_models(const Job& job) {
  const mn::DataChanges found = job.stream().compare(job.flags.out, {.threads = job.flags.threads});
  Stale stale{found.changed, {}};
  const mn::Store<Net> store(job.flags.out);
  if (!job.data || store.size() != job.models()) return stale;
  std::ranges::copy_if(found.unrecorded, std::back_inserter(stale.doubtful), [&](std::uint64_t id) {
    std::error_code absent;
    return last_write_time(job.data->file(id), absent) > last_write_time(store.file(id));
  });
  return stale;
}

inline void refuse_stale_models(const Job& job) {
  const auto tell = [&](const std::vector<std::uint64_t>& ids, const char* what) {
    return std::to_string(ids.size()) + " series " + what + " since training, such as that of " +
           apps::printable(job.name(ids[0])) +
           ". --retry replaces just those models, and another --out keeps them";
  };
  const Stale stale = stale_models(job);
  if (!stale.changed.empty()) throw std::runtime_error(tell(stale.changed, "have changed"));
  if (!stale.doubtful.empty())
    std::cerr << "warning: " << tell(stale.doubtful, "may have changed") << '\n';
}

}  // namespace lstm_fleet
