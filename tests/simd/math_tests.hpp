// The error bounds that simd/math.hpp states, against the C library in long double.
#pragma once

#include <manynets/core/random.hpp>
#include <manynets/simd/dual.hpp>

#include "support/catch.hpp"

namespace math_tests {

namespace mn = manynets;
using Wide = long double;

/// The worst error in epsilons, over points spread evenly on [low, high] and over its magnitudes.
/// It is relative to the result, or to `floor` if that is larger.
template <class T, class Ours, class Exact>
double worst_error(double low, double high, Ours ours, Exact exact, Wide floor = 0) {
  using P = mn::Pack<T>;
  mn::Random random(7);
  Wide worst = 0;
  for (int i = 0; i < 100000 / P::lanes; ++i) {
    P x = 0;
    for (int lane = 0; lane < P::lanes; ++lane) {
      const double even = low + (high - low) * random.uniform();
      const double small = even * std::exp(-25 * random.uniform());
      x.set(lane, static_cast<T>(i % 2 == 0 || small < low ? even : small));
    }
    const P y = ours(x);
    for (int lane = 0; lane < P::lanes; ++lane) {
      const Wide wanted = exact(Wide{x[lane]});
      const Wide error = std::abs(y[lane] - wanted) / std::max(std::abs(wanted), floor);
      if (std::isnan(error)) return std::numeric_limits<double>::infinity();
      worst = std::max(worst, error);
    }
  }
  return static_cast<double>(worst / std::numeric_limits<T>::epsilon());
}

TEMPLATE_TEST_CASE("Elementary functions keep their error bounds", "[simd]", float, double) {
  using T = TestType;
  using P = mn::Pack<T>;
  const double range = sizeof(T) == 4 ? 87 : 708;
  const auto logistic = [](Wide x) { return 1 / (1 + std::exp(-x)); };
  const auto exp = [](P x) { return mn::exp(x); };
  const auto log = [](P x) { return mn::log(x); };
  const auto exact_log = [](Wide x) { return std::log(x); };

  CHECK(worst_error<T>(-range, range, exp, [](Wide x) { return std::exp(x); }) <= 2);
  CHECK(worst_error<T>(1e-30, 3, log, exact_log) <= 2);
  CHECK(worst_error<T>(1, std::numeric_limits<T>::max(), log, exact_log) <= 2);
  CHECK(worst_error<T>(
            -100, range, [](P x) { return mn::expm1(x); }, [](Wide x) { return std::expm1(x); }) <=
        2);
  for (const double high : {1e-9, 1.0, 1e30}) {
    CHECK(worst_error<T>(
              -std::min(high, 0.999), high, [](P x) { return mn::log1p(x); },
              [](Wide x) { return std::log1p(x); }) <= 3);
  }
  CHECK(worst_error<T>(
            -25, 25, [](P x) { return mn::tanh(x); }, [](Wide x) { return std::tanh(x); }) <= 5);
  CHECK(worst_error<T>(-80, 80, [](P x) { return mn::sigmoid(x); }, logistic) <= 3);
  CHECK(worst_error<T>(-40, 40, [](P x) { return mn::detail::gate(x); }, logistic, 1) <= 3);
  CHECK(worst_error<T>(
            -80, 20, [](P x) { return mn::softplus(x); },
            [](Wide x) { return std::log1p(std::exp(x)); }) <= 4);
  CHECK(worst_error<T>(
            0, 1e30, [](P x) { return mn::sqrt(x); }, [](Wide x) { return std::sqrt(x); }) <= 0.5);
  CHECK(worst_error<T>(
            0.1, 10, [](P x) { return mn::pow(x, -1.5); },
            [](Wide x) { return std::pow(x, -1.5L); }) <= 9);
  for (const T offset : {T(1e-8), T(1)}) {
    CHECK(worst_error<T>(
              1e-30, 100, [&](P v) { return mn::detail::OverRoot<T>(3, offset)(0.75, v, 0); },
              [&](Wide v) { return 2.25L / (std::sqrt(v) + offset); }) <= 4);
  }
}

TEMPLATE_TEST_CASE("Elementary functions handle the ends of their range", "[simd]", float, double) {
  using P = mn::Pack<TestType>;
  const TestType infinity = std::numeric_limits<TestType>::infinity();
  const P nan = std::numeric_limits<TestType>::quiet_NaN();

  for (const P y : {exp(nan), log(nan), tanh(nan), sigmoid(nan), softplus(nan), sqrt(nan),
                    mn::detail::gate(nan), log(P(-1)), sqrt(P(-1)), max(0, nan), min(0, nan)}) {
    CHECK(std::isnan(y[0]));
  }
  CHECK(exp(P(infinity))[0] == infinity);
  CHECK(exp(P(1000))[0] == infinity);
  CHECK(exp(P(-infinity))[0] == 0);
  CHECK(exp(P(0))[0] == 1);
  CHECK(log(P(0))[0] == -infinity);
  CHECK(log(P(1))[0] == 0);
  CHECK(log(P(infinity))[0] == infinity);
  CHECK(sqrt(P(infinity))[0] == infinity);
  CHECK(tanh(P(0))[0] == 0);
  CHECK_THAT(tanh(P(infinity))[0], WithinAbs(1, 6e-7));
  CHECK(tanh(P(-0.3))[0] == -tanh(P(0.3))[0]);
  CHECK(sigmoid(P(-infinity))[0] == 0);
  CHECK(sigmoid(P(infinity))[0] == 1);
  CHECK(softplus(P(21))[0] == 21);
  CHECK(softplus(P(-infinity))[0] == 0);
}

TEST_CASE("Dual numbers match finite differences", "[simd]") {
  using D = mn::Dual<double, 2>;
  const auto formula = [](const D& a, const D& b) {
    return pow(a, b) + exp(-a) * log(b) / sqrt(a + b) - tanh(a * b) * sigmoid(b) +
           softplus(a - b) * sin(a) * cos(b) + abs(a - 3) + max(a, b) * min(a, 0.9) + fma(a, b, a);
  };
  const double h = 1e-6;
  for (const auto& [a, b] : {std::pair{0.7, 1.3}, {2.1, 0.4}}) {
    const D y = formula(D::variable(a, 0), D::variable(b, 1));
    const auto at = [&](double x0, double x1) { return formula(x0, x1).value[0]; };
    CHECK_THAT(y.slopes[0][0], WithinAbs((at(a + h, b) - at(a - h, b)) / (2 * h), 1e-8));
    CHECK_THAT(y.slopes[1][0], WithinAbs((at(a, b + h) - at(a, b - h)) / (2 * h), 1e-8));
  }
  for (const D& constant : {sqrt(D(0)), log(D(0)), pow(D(0), 0.5)})
    CHECK(constant.slopes[0][0] == 0);
}

}  // namespace math_tests
