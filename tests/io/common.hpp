// The net and the data that the tests of files and of stores share.
#pragma once

#include "io/scratch.hpp"
#include "support/catch.hpp"

#include <manynets/io.hpp>

#include <cstring>

namespace common {

namespace mn = manynets;
using mn::Index;

using Net = mn::Sequential<2, mn::Rnn<3>, mn::Dense<1>>;
using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Files of version 1, which every later version and every build must open.
inline const scratch::Path version_1 = MANYNETS_TESTS_DIR "/io/version_1";

/// Two inputs, far from standard, and a noisy target that depends on them.
inline std::pair<Rows, Rows> table(std::uint64_t id, Index rows) {
  mn::Random random(5, id);
  Rows x(rows, 2), y(rows, 1);
  for (Index t = 0; t < rows; ++t) {
    x(t, 0) = static_cast<float>(3 + 2 * random.symmetric());
    x(t, 1) = static_cast<float>(random.symmetric() / 4);
    y(t, 0) = x(t, 0) - 4 * x(t, 1) + static_cast<float>(2 * random.symmetric());
  }
  return {x, y};
}

template <class A, class B>
bool same_bits(const A& a, const B& b) {
  return a.size() == b.size() &&
         (a.size() == 0 ||
          std::memcmp(a.data(), b.data(), sizeof(*a.data()) * static_cast<std::size_t>(a.size())) ==
              0);
}

/// Where a hidden test that another program runs reads and writes.
inline scratch::Path exchange_folder() {
  const char* folder = std::getenv("MANYNETS_TEST_FOLDER");
  REQUIRE(folder != nullptr);
  return folder == nullptr ? "" : folder;
}

}  // namespace common
