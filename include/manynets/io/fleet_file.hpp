// Saving and loading a fleet.
#pragma once

#include <manynets/fleet/fleet.hpp>
#include <manynets/io/fleet_columns.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Enough to take a model's row apart without this library.
inline Json layers_of(const Architecture& net) {
  Json layers = Json::array();
  for (const LayerShape& layer : net.layers) {
    Json tensors = Json::array();
    for (const Tensor& tensor : layer.tensors) {
      Json shape = Json::array({tensor.rows});
      if (tensor.columns > 0) shape.push_back(tensor.columns);
      tensors.push_back({{"name", tensor.name}, {"shape", shape}});
    }
    layers.push_back(
        {{"kind", layer.kind}, {"activation", layer.activation}, {"tensors", tensors}});
  }
  return layers;
}

/// The embedding and periodic layers, at any depth.
inline Index count_encoders(const std::vector<LayerShape>& layers) {
  Index count = 0;
  for (const LayerShape& layer : layers) count += encodes(layer) + count_encoders(layer.layers);
  return count;
}

inline Metadata describe(const Architecture& net) {
  Json widths = Json::array({net.inputs()});
  for (const LayerShape& layer : net.layers) widths.push_back(layer.width);
  Metadata all{
      {"net", net.summary()}, {"widths", widths.dump()}, {"layers", layers_of(net).dump()}};
  if (const Index count = count_encoders(net.layers)) all[encoders_entry] = text(count);
  return all;
}

/// `Net` with the widths that a file gives.
template <Network Net>
Architecture shape_from(const Path& path, [[maybe_unused]] const std::vector<Index>& widths,
                        const std::string& holds) {
  try {
    if constexpr (Described<Net>) {
      return Net(holds).architecture();
    } else {
      return Net::architecture(Widths(widths));
    }
  } catch (const UsageError& error) {
    const std::string_view cause = error.what();
    fail(path, "it holds the net ", excerpt(holds),
         Described<Net> ? ", which only its own C++ type can open: " : ", which this type cannot: ",
         cause.substr(cause.find(' ') + 1));
  }
}

/// The architecture that `describe` recorded, which must be one that `Net` can have.
template <Network Net>
Architecture architecture_of(const Path& path, Metadata metadata) {
  const Json widths = Json::parse(metadata["widths"], nullptr, false);
  Architecture net = shape_from<Net>(path, read_sizes(path, widths, "widths"), metadata["net"]);
  if (net.summary() != metadata["net"]) {
    fail(path, "it holds the net ", excerpt(metadata["net"]), ", but was read as ", net.summary());
  }
  if (layers_of(net).dump() != metadata["layers"]) {
    fail(path, "its layers have other tensors than those of the net ", net.summary());
  }
  return net;
}

template <Real T>
void require_scalar(const Path& path, const std::string& dtype) {
  if (dtype == dtype_of<T>()) return;
  fail(path, "its weights are ", excerpt(dtype), ", but were read as ", dtype_of<T>(),
       ": name the number type, as in load<Net, double>");
}

/// Room for `models` of the file's models. The file has vouched for every size by then.
template <Network Net, Real T>
FleetStorage<T> storage_for(const ModelReader& file, Index models) {
  Architecture net = architecture_of<Net>(file.path(), file.metadata());
  require_scalar<T>(file.path(), file.tensor("parameters").dtype);
  file.tensor("parameters", {dtype_of<T>(), {file.size(), net.parameters}});
  FleetStorage<T> fleet(std::move(net), models);
  fleet.names = names_in(file, fleet.architecture);
  fleet.remark = file.entry("remark");
  return fleet;
}

template <Real T>
void write_models(const Path& path, const FleetStorage<T>& fleet, Metadata metadata = {},
                  ConstColumns more = {}) {
  const KeepFloatMode mode;  // libstdc++ joins paths with floating-point arithmetic
  metadata.merge(describe(fleet.architecture));
  write_fleet(path, fleet, std::move(metadata), std::move(more));
}

#define MANYNETS_MODEL_FILES(X, T) \
  X(read_models<T>)                \
  X(write_models<T>)
#if defined(MANYNETS_COMPILED_FILES)
MANYNETS_PRECOMPILED(MANYNETS_MODEL_FILES)
#endif

}  // namespace detail

/// Writes a safetensors file. An older file of that name stays until the new one is on disk.
template <Network Net, Real T>
void save(const Fleet<Net, T>& fleet, const std::filesystem::path& path) {
  detail::write_models(path, detail::Access::storage(fleet));
}

/// Reads the fleet of a saved fleet, a checkpoint or a store's chunk. `Dynamic` widths come from
/// the file. Throws a `FileError` if the file is damaged, newer, or of another net.
template <Network Net, Real T = float>
Fleet<Net, T> load(const std::filesystem::path& path) {
  const detail::ModelReader file(path);
  auto fleet = detail::storage_for<Net, T>(file, file.size());
  detail::read_models(file, 0, file.size(), fleet);
  return detail::Access::make<Fleet<Net, T>>(std::move(fleet));
}

/// Reads and verifies just the model with this id, as a fleet of one.
template <Network Net, Real T = float>
Fleet<Net, T> load(const std::filesystem::path& path, Id id) {
  const detail::ModelReader file(path);
  const Index position = file.position(id.checked("id"));
  auto fleet = detail::storage_for<Net, T>(file, 1);
  detail::read_models(file, position, 1, fleet);
  return detail::Access::make<Fleet<Net, T>>(std::move(fleet));
}

}  // namespace manynets::inline MANYNETS_ISA
