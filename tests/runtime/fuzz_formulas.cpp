// Any text is a `UsageError` or formulas. Small ones also run, so that the sanitizers see their
// registers.

#include <manynets/runtime.hpp>
#include <manynets/runtime/traced_equations.hpp>
#include <manynets/runtime/traced_loss.hpp>
#include <manynets/runtime/traced_model.hpp>

namespace mn = manynets;
namespace traced = mn::detail::traced;
using mn::Index;
using mn::detail::Buffer;

namespace {

void run_loss(const traced::Statement& stated) {
  const traced::GraphLoss loss(stated);
  Buffer<mn::Pack<float>> outputs(loss.outputs), slopes(loss.outputs);
  loss.score(outputs.data(), 1, slopes.data());
  loss.output_scaling(0, {.offset = 5, .scale = 2});
}

void run_equations(const traced::Statement& stated) {
  const Index models = std::max<Index>(stated.constants.rows(), 1);
  mn::Fleet fleet(models, mn::runtime::Net("2, dense 3 tanh, dense 2"));
  const traced::TracedEquations equations(stated, fleet.architecture());
  for (const traced::TracedTerm& term : equations.terms) {
    if (term.points.size() > 100) return;
  }
  mn::Trainer(fleet, mn::Mse{}, mn::Sgd{}).backward(equations, {.threads = 1});
}

void run_control(const traced::Statement& stated) {
  const traced::TracedControl problem(stated);
  traced::TracedModel<double> model(problem);
  const auto& shape = model.shape;
  const Index size = shape.coordinates();
  model.bind(problem.constants.rows() - 1);
  Buffer<double> point(size);
  model.draw(0, mn::Random(1), point.data());
  Buffer<mn::Pack<double>> x(size), v(shape.places()), a(shape.controls),
      moves((1 + shape.shocks) * size);
  Buffer<mn::detail::hjb::Bent<double>> parts(2 + shape.features);
  model.policy(x.data(), v.data(), true, a.data());
  model.motion(x.data(), a.data(), moves.data());
  model.ingredients(x.data(), moves.data(), parts.data());
  for (Index j = 0; j < shape.jumps; ++j) model.jump(x.data(), a.data(), j, moves.data());
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const traced::Statement stated(std::string_view(reinterpret_cast<const char*>(data), size));
    (stated.has("loss") ? run_loss : stated.has("terms") ? run_equations : run_control)(stated);
  } catch (const mn::UsageError&) {
    return 0;
  }
  return 0;
}
