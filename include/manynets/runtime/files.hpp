// Opens a file or a store without naming its net or its number type. It needs nlohmann/json.
#pragma once

#include <manynets/io.hpp>
#include <manynets/runtime.hpp>
#include <manynets/scale/store.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline bool holds_doubles(const Path& file) {
  return ModelReader(file).tensor("parameters").dtype == dtype_of<double>();
}

inline bool stores_doubles(const Path& folder) {
  return Metadata(Folder(folder).manifest().settings)["dtype"] == dtype_of<double>();
}

}  // namespace detail

namespace runtime {

/// The fleet of a saved fleet, a checkpoint or a store's chunk.
template <Network N = Net>
std::variant<Fleet<N, float>, Fleet<N, double>> load(const std::filesystem::path& path) {
  if (detail::holds_doubles(path)) return manynets::load<N, double>(path);
  return manynets::load<N, float>(path);
}

template <Network N = Net>
std::variant<Store<N, float>, Store<N, double>> open_store(const std::filesystem::path& folder) {
  if (detail::stores_doubles(folder)) return Store<N, double>(folder);
  return Store<N, float>(folder);
}

}  // namespace runtime
}  // namespace manynets::inline MANYNETS_ISA
