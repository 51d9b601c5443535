// One model as the `state_dict` of a PyTorch `nn.ModuleList`.
#pragma once

#include <manynets/io/fleet_file.hpp>
#include <manynets/packing/rescaling.hpp>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

inline void require_pytorch_modules(const std::vector<LayerShape>& layers) {
  for (const LayerShape& layer : layers) {
    require(layer.kind == "dense" || is_recurrent(layer) || layer.kind == "layernorm" ||
                layer.kind == "residual" || encodes(layer),
            "a layer's kind", layer.kind,
            "only dense, rnn, gru, lstm, layernorm, residual, embedding and periodic have a "
            "PyTorch module");
    require_pytorch_modules(layer.layers);
  }
}

/// One of PyTorch's tensors, and where its numbers lie among a model's parameters.
struct ModuleTensor {
  TensorInfo info;
  Index offset = 0, size = 0;
  bool second_bias = false;  ///< we keep its sum with the bias at `offset`
};

inline std::map<std::string, ModuleTensor> module_tensors(const Architecture& net,
                                                          const std::string& dtype) {
  std::map<std::string, ModuleTensor> all;
  for (std::size_t i = 0; i < net.layers.size(); ++i) {
    Index offset = net.layers[i].offset;
    for (const Tensor& tensor : net.layers[i].tensors) {
      ModuleTensor entry{{dtype, {tensor.rows}}, offset, tensor.size()};
      if (tensor.columns > 0) entry.info.shape.push_back(tensor.columns);
      all[text(i, '.', tensor.name)] = entry;
      entry.second_bias = true;  // unless the layer's next tensor replaces it
      if (const auto at = tensor.name.find("bias_ih_l0"); at != std::string::npos) {
        all[text(i, '.', tensor.name.substr(0, at), "bias_hh_l0")] = entry;
      }
      offset += tensor.size();
    }
  }
  return all;
}

/// As ["none",["none","tanh"]]: what follows each module, with a list for a `Residual`. A recurrent
/// module has its own within.
inline Json activations_of(const std::vector<LayerShape>& layers) {
  Json names = Json::array();
  for (const LayerShape& layer : layers) {
    names.push_back(!layer.layers.empty()
                        ? activations_of(layer.layers)
                        : Json(layer.activation.empty() ? "none" : layer.activation));
  }
  return names;
}

/// Model k's parameters with its mask and standardisation folded in.
template <Real T>
Buffer<T> folded_parameters(const FleetStorage<T>& fleet, Index k) {
  const Architecture& net = fleet.architecture;
  const ScalingRow row = fleet.scaling_row();
  fleet.require_whole(k);
  require(!fleet.failed(k), "the model", "one that failed before its first sound epoch",
          "it has no trained weights to give");
  const Buffer<T> own = fleet.scaling_of(k);
  Buffer<T> plain(row.size());
  for (Index i = 0; i < row.size(); ++i) plain[i] = static_cast<T>(row.identity(i));
  bool changes_inputs = !std::equal(own.begin(), &own[row.output_offset(0)], plain.begin());
  for (Index i = 0; i < row.inputs; ++i) changes_inputs = changes_inputs || !fleet.sees(k, i);
  const LayerShape &first = net.layers[0], &last = net.layers.back();
  require(!changes_inputs || absorbs_inputs(net), "the first layer", first.kind,
          "standardised or hidden inputs can only be folded into a dense or recurrent one, which "
          "may follow an embedding and a periodic one");

  // relu(s z) = s relu(z), so targets that were only divided go through that too.
  const bool only_divided = std::equal(&own[row.output_offset(0)], &own[row.output_scale(0)],
                                       &plain[row.output_offset(0)]);
  require(!fleet.scales_outputs(k) || absorbs_outputs(net) ||
              (last.kind == "dense" && last.activation == "relu" && only_divided),
          "the last layer", text(last.kind, last.activation.empty() ? "" : " ", last.activation),
          "standardised targets can only be folded into a Dense with no activation: train with "
          "Standardize::Inputs");
  Buffer<T> folded =
      rescaled_weights(net, fleet.weights(k), fleet.mask_of(k), own.data(), plain.data());
  for (Index i = 0; changes_inputs && i < row.inputs; ++i) {
    if (!fleet.sees(k, i)) InputWeights(net, folded.data()).ignore(i);
  }
  return folded;
}

/// The widths of `Net`, with the dynamic ones read off the modules' weights.
template <Network Net>
std::vector<Index> module_widths(const SafetensorsReader& file) {
  std::vector<Index> widths(std::begin(Net::widths.items), std::end(Net::widths.items));
  std::vector<Index> known = widths;
  std::ranges::replace(known, Index{Dynamic}, Index{1});
  const Architecture kinds = Net::architecture(Widths(known));
  require_pytorch_modules(kinds.layers);
  const auto take = [&](std::size_t width, const std::string& name, std::size_t dimension,
                        std::size_t rank = 2) {
    const TensorInfo& info = file.tensor(name);
    if (info.shape.size() != rank)
      fail(file.path(), "tensor ", name, " is not a ", rank == 2 ? "matrix" : "vector");
    if (widths[width] == Dynamic) widths[width] = info.shape[dimension];
  };
  for (std::size_t i = 0; i < kinds.layers.size(); ++i) {
    const LayerShape& layer = kinds.layers[i];
    const std::string first = text(i, '.', layer.tensors[0].name);
    const std::size_t rank = layer.tensors[0].columns > 0 ? 2 : 1;
    take(i, first, rank - 1, rank);
    if (is_recurrent(layer)) {
      take(i + 1, text(i, ".weight_hh_l0"), 1);
    } else {
      take(i + 1, first, layer.kind == "dense" ? 0 : rank - 1, rank);
    }
  }
  return widths;
}

/// Verifies a file that `export_model` wrote. One from PyTorch has no checksum.
inline void verify_export(const SafetensorsReader& file) {
  if (file.entry("format") == "manynets") fail(file.path(), "it is a fleet, which needs load");
  if (!file.metadata().contains("manynets")) return;
  check_version(file.path(), file.entry("manynets"));
  std::uint32_t crc = checksum_of(file.metadata(), file.tensors());
  for (const auto& [name, info] : file.tensors()) {
    crc = crc32_of(crc, file.file().read_text(info.offset, info.bytes()).data(), info.bytes());
  }
  if (file.entry("checksum") != std::to_string(crc)) {
    damaged(file.path(), "it does not match its checksum");
  }
}

template <Real T>
FleetStorage<T> read_module(const SafetensorsReader& file, const Architecture& net,
                            const FleetOptions& options) {
  const Path& path = file.path();
  const auto modules = module_tensors(net, "");
  for (const auto& [name, tensor] : modules) {
    file.tensor(name, {file.tensor(name).dtype, tensor.info.shape});
  }
  for (const auto& [name, info] : file.tensors()) {
    if (!modules.contains(name)) {
      fail(path, "the net ", net.summary(), " has no place for tensor ", excerpt(name));
    }
  }
  if (file.metadata().contains("activations")) {
    std::string named = file.entry("activations");
    std::erase(named, ' ');
    if (named != activations_of(net.layers).dump()) {
      fail(path, "its activations are ", excerpt(named), ", but the net's are ",
           activations_of(net.layers).dump());
    }
  }

  FleetStorage<T> fleet(net, 1);
  fleet.ids[0] = options.first_id.checked("first_id");
  fleet.seeds[0] = options.seed.checked("seed");
  for (const auto& [name, tensor] : modules) {
    if (!tensor.second_bias)
      file.read_reals(name, 0, tensor.size, fleet.weights(0) + tensor.offset);
  }
  for (const auto& [name, tensor] : modules) {
    if (!tensor.second_bias) continue;
    Buffer<T> bias(tensor.size);
    file.read_reals(name, 0, tensor.size, bias.data());
    for (Index i = 0; i < tensor.size; ++i) fleet.parameters[tensor.offset + i] += bias[i];
  }
  fleet.mark_trained(0);
  return fleet;
}

}  // namespace detail

/// Writes one model for `safetensors.torch.load_file` and `load_state_dict`. Its standardisation
/// is folded into the weights, or refused with a `UsageError` where the last layer is not linear.
template <class Net, class T, bool Mutable>
void export_model(const Model<Net, T, Mutable>& model, const std::filesystem::path& path) {
  using namespace detail;
  const KeepFloatMode mode;
  const Architecture& net = model.architecture();
  require_pytorch_modules(net.layers);
  const Buffer<T> parameters = folded_parameters(Access::storage(model), Access::position(model));
  const Buffer<T> zeros(net.parameters);
  const auto modules = module_tensors(net, dtype_of<T>());
  const auto data = [&](const ModuleTensor& tensor) {
    return tensor.second_bias ? zeros.data() : parameters.data() + tensor.offset;
  };

  Metadata metadata{
      {"format", "pt"},
      {"manynets", std::to_string(count_encoders(net.layers) > 0 ? sixth_version : first_version)},
      {"net", net.summary()},
      {"activations", activations_of(net.layers).dump()}};
  Tensors tensors;
  for (const auto& [name, tensor] : modules) tensors[name] = tensor.info;
  std::uint32_t crc = checksum_of(metadata, tensors);
  for (const auto& [name, tensor] : modules) crc = crc32_of(crc, data(tensor), tensor.info.bytes());
  metadata["checksum"] = std::to_string(crc);

  SafetensorsWriter file(path, metadata, tensors);
  for (const auto& [name, tensor] : modules) file.write(name, data(tensor));
  file.commit();
}

/// Reads such a file, ours or PyTorch's, in float or double, as a fleet of one. The activations are
/// `Net`'s, and must be the file's if it names any.
template <Network Net, Real T = float>
Fleet<Net, T> import_model(const std::filesystem::path& path, const FleetOptions& options = {}) {
  using namespace detail;
  const KeepFloatMode mode;
  const SafetensorsReader file(path);
  verify_export(file);
  std::vector<Index> widths;
  if constexpr (Described<Net>) {
    if (!file.metadata().contains("net")) fail(path, "it does not name its net, so give that too");
  } else {
    widths = module_widths<Net>(file);
  }
  const Architecture net =
      shape_from<Net>(path, widths, Described<Net> ? file.entry("net") : Json(widths).dump());
  return Access::make<Fleet<Net, T>>(read_module<T>(file, net, options));
}

/// The same for a `runtime::Net` that the file need not name.
template <Real T = float, detail::Described Net>
Fleet<Net, T> import_model(const std::filesystem::path& path, const Net& net,
                           const FleetOptions& options = {}) {
  using namespace detail;
  const KeepFloatMode mode;
  const SafetensorsReader file(path);
  verify_export(file);
  return Access::make<Fleet<Net, T>>(read_module<T>(file, net.architecture(), options));
}

}  // namespace manynets::inline MANYNETS_ISA
