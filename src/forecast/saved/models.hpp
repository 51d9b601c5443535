// What a run has learnt, and a later one can go on from.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "forecast/saved/state.hpp"

namespace forecast {

class SavedFolder;

struct Models {
  State state;
  std::map<std::string, std::shared_ptr<Nets>> nets = {};  ///< by the name of their file
  std::shared_ptr<const SavedFolder> folder = {};          ///< has them if they were saved

  /// Throws, and names the file, if one is damaged or from another run.
  static Models open(const std::filesystem::path& folder);

  /// A copy of the nets of that file, which must have this design and so many slots.
  Nets copy_of(const std::string& file, const Design& design, std::size_t slots) const;
};

}  // namespace forecast
