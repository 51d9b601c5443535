// Any text is a `UsageError` or a description, whose summary describes the same again.

#include <cstdlib>
#include <manynets/runtime.hpp>

namespace mn = manynets;

namespace {

template <class Described>
std::optional<Described> read(std::string_view text) {
  std::optional<Described> first;
  try {
    first.emplace(text);
  } catch (const mn::UsageError&) {
    return std::nullopt;
  }
  if (Described(first->summary()).summary() != first->summary()) std::abort();
  return first;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  read<mn::runtime::Loss>(text);
  read<mn::runtime::Optimizer>(text);
  const auto net = read<mn::runtime::Net>(text);
  if (!net || net->architecture().parameters > 5000) return 0;

  // A small net also runs, so that the sanitizers see its buffers.
  mn::Fleet fleet(2, *net);
  const mn::Architecture& shape = fleet.architecture();
  const auto data_set = mn::Dataset<float>::shared(2, Eigen::MatrixXf::Ones(5, shape.inputs()),
                                                   Eigen::MatrixXf::Ones(5, shape.outputs()));
  mn::Trainer(fleet, mn::Mse{}, mn::Sgd{})
      .fit(mn::series(data_set, {.truncation = 3}),
           {.threads = 1, .layout = size % 2 ? mn::Layout::Models : mn::Layout::Samples});
  return 0;
}
