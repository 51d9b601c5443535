// The library for one instruction set, which MANYNETS_MODULE names.

#include <manynets/runtime/files.hpp>

#include "stream.hpp"

namespace capi {
namespace {

template <mn::Real T>
struct ModuleOf final : Module {
  const char* instruction_set() const override { return mn::instruction_set; }

  bool is_file_error(const std::exception& error) const override {
    return dynamic_cast<const mn::FileError*>(&error) != nullptr ||
           dynamic_cast<const std::filesystem::filesystem_error*>(&error) != nullptr;
  }
  std::int64_t type_of_file(const Path& path) const override {
    return mn::detail::holds_doubles(path) ? MN_DOUBLE : MN_FLOAT;
  }
  std::int64_t type_of_module(const Path& path) const override {
    const mn::detail::SafetensorsReader file(path);
    const auto is_double = [](const auto& named) {
      return named.second.dtype == mn::detail::dtype_of<double>();
    };
    return std::ranges::any_of(file.tensors(), is_double) ? MN_DOUBLE : MN_FLOAT;
  }
  std::int64_t type_of_store(const Path& folder) const override {
    return mn::detail::stores_doubles(folder) ? MN_DOUBLE : MN_FLOAT;
  }

  Shared<Dataset> dataset() const override { return std::make_shared<DatasetOf<T>>(); }

  Shared<Fleet> fleet(std::string_view net, std::int64_t models, std::span<const char* const> keys,
                      const mn_fleet_options& options) const override {
    mn::FleetOptions own = fleet_options(options);
    for (const char* key : keys) own.keys.emplace_back(given_text(key, "a key"));
    return FleetOf<T>::make({models, Net(net), own});
  }

  Shared<Fleet> load(const Path& path, const std::uint64_t* id) const override {
    return FleetOf<T>::make(id ? mn::load<Net, T>(path, *id) : mn::load<Net, T>(path));
  }

  Shared<Fleet> import_model(const Path& path, const char* net,
                             const mn_fleet_options& options) const override {
    return FleetOf<T>::make(net ? mn::import_model<T>(path, Net(net), fleet_options(options))
                                : mn::import_model<Net, T>(path, fleet_options(options)));
  }

  Shared<Trainer> trainer(Shared<Fleet> fleet, const mn_trainer_options& options) const override {
    return std::make_shared<TrainerOf<T>>(std::static_pointer_cast<FleetOf<T>>(fleet), options);
  }

  Shared<Stream> stream(std::string_view net, std::int64_t models, const mn_stream_options& options,
                        const Fleet* start) const override {
    return std::make_shared<StreamOf<T>>(net, models, options, start);
  }

  Shared<Problem> problem(std::string_view formulas) const override {
    return problem_from(formulas);
  }

  void derivative(const Fleet& fleet, std::int64_t position, const mn_matrix* inputs,
                  std::int64_t first, std::int64_t second, const mn_matrix* into) const override {
    put_derivative(FleetOf<T>::of(fleet), position, inputs, first, second, into);
  }

  Shared<Store> store(const Path& folder) const override {
    return std::make_shared<StoreOf<T>>(folder);
  }

  void classes(std::string_view name, bool labels, const mn_matrix& logits,
               const mn_matrix* into) const override {
    const auto own = copy_of<mn::detail::Matrix<T>>(logits);
    mn::runtime::Loss(name).visit([&]<class L>(const L& loss) {
      if constexpr (mn::detail::ClassLoss<L>) {
        put(labels ? mn::class_labels(own, loss) : mn::class_probabilities(own, loss), into);
      } else {
        refuse("the loss", name, "classes need SoftmaxCrossEntropy or BinaryCrossEntropy");
      }
    });
  }
};

constexpr ModuleOf<float> floats;
constexpr ModuleOf<double> doubles;

}  // namespace

#define MANYNETS_ENTRY MANYNETS_JOIN(for_, MANYNETS_MODULE, )
namespace MANYNETS_ENTRY {
const Module& of_floats() { return floats; }
const Module& of_doubles() { return doubles; }
}  // namespace MANYNETS_ENTRY

}  // namespace capi
