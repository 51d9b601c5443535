// Dense layers on independent rows, against the CPU's trainer.
#include "cuda/twins.hpp"

namespace {

TEST_CASE("every activation trains as on the CPU", "[sanitized]") {
  const auto data = dataset<float>(awkward(3, 70, 3, 6));
  check_against_cpu(make_fleet<Activations, float>(3), mn::Mse{}, gentle_adam, data,
                    {.epochs = 10, .batch_size = 7});
}

TEST_CASE("widths given at run time train as on the CPU, in one pass or several", "[sanitized]") {
  const auto data = dataset<float>(awkward(3, 90));
  for (const int batch : {1, 16, 41, 1000}) {
    CAPTURE(batch);
    check_against_cpu(make_fleet<Mlp, float>(3), mn::Mse{}, gentle_adam, data,
                      {.epochs = batch == 1 ? 2 : 12, .batch_size = batch});
  }
}

TEST_CASE("a wide net's large tiles train as on the CPU", "[sanitized]") {
  using Wide =
      mn::Sequential<10, mn::Dense<64, mn::Tanh>, mn::Dense<27, mn::Tanh>, mn::Dense<2, mn::Tanh>>;
  const auto data = dataset<float>(awkward(2, 150, 10));
  for (const int batch : {16, 70}) {
    check_against_cpu(make_fleet<Wide, float>(2), mn::Mse{}, mn::Adam{.epsilon = 1e-6}, data,
                      {.epochs = 5, .batch_size = batch});
  }
}

}  // namespace
