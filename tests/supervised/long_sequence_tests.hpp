// One very long sequence among short ones.
#pragma once

#if defined(__linux__)
#include <sys/resource.h>
#endif

#include "support/fork.hpp"
#include "support/jobs.hpp"
#include "support/twin.hpp"

/// Forty short sequences, with the third one `rows` long.
inline Example with_a_long_sequence(Index rows, Index seed) {
  std::vector<Index> lengths(40, 3);
  lengths[2] = rows;
  Example table = example(39 * 3 + rows, seed);
  table.options.lengths = lengths;
  return table;
}

TEST_CASE("A long sequence trains as the scalar reference does, and changes no neighbour's bit") {
  const Layout layout = GENERATE(Layout::Models, Layout::Samples);
  const Setup setup{{example(90, 1), with_a_long_sequence(2500, 2), with_a_long_sequence(2400, 3)},
                    {.batch_size = 25, .shuffle = false, .layout = layout}};
  const Run all = train_sequences<mn::Targets::Every>(setup);
  for (Index k = 0; k < 3; ++k) {
    CHECK(same_bits(train_sequences<mn::Targets::Every>(setup.alone(k)).standing,
                    all.standing.row(k)));
  }
  CHECK(reference::distance(reference::cells, all.start.row(1), all.weights.row(1), all.report[1],
                            setup.tables[1], reference::sequences(setup.tables[1], true),
                            25) < 2e-4);

  const auto fleet = make_fleet<Cells, float>(1);
  const auto data = dataset<float>({setup.tables[1]});
  CHECK(same_bits(
      wide(fleet.predict(mn::sequences(data, {.targets = mn::Targets::Every}))[0].middleRows(6,
                                                                                             2500)),
      wide(fleet[0].predict(setup.tables[1].x.middleRows(6, 2500)))));
}

#if defined(__linux__) && !defined(MANYNETS_TEST_SANITIZED)
TEST_CASE("A long sequence takes the memory of one row of packs, not of a whole batch") {
  constexpr Index rows = 20'000;
  const Setup setup{{with_a_long_sequence(rows, 1)}, {.threads = 1, .layout = Layout::Models}};
  const auto fleet = make_fleet<Cells, float>(1);
  const Index one_row =
      rows * mn::detail::row_footprint(fleet.architecture()) * Index{sizeof(mn::Pack<float>)};
  CHECK(holds_in_a_child([&] {
    const auto peak = [] {
      rusage usage{};
      getrusage(RUSAGE_SELF, &usage);
      return Index{usage.ru_maxrss} * 1024;
    };
    const Index before = peak();
    train_sequences<mn::Targets::Last>(setup);
    const auto data = dataset<float>(setup.tables);
    fleet.predict(mn::sequences(data), {.threads = 1});
    return peak() - before < 2 * one_row + (24 << 20);
  }));
}
#endif
