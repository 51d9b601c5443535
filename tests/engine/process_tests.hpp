// The caller's process is left as it was.
#pragma once

#include <cfenv>
#include <set>
#include <thread>

#include "support/fork.hpp"
#include "support/jobs.hpp"

inline bool keeps_denormals() {
  volatile float tiny = std::numeric_limits<float>::min();
  tiny = tiny / 4;
  tiny = tiny * 4;
  return tiny == std::numeric_limits<float>::min();
}

/// Whether all of a region of five threads keep denormals and round to nearest.
inline bool pool_is_untouched() {
  std::atomic<bool> untouched = true;
#ifdef _OPENMP
#pragma omp parallel num_threads(5)
#endif
  if (!keeps_denormals() || std::fegetround() != FE_TONEAREST) untouched = false;
  return untouched;
}

// Each runs on a new thread, which has yet to start its pool.
TEST_CASE("No thread of OpenMP's pool is left flushing denormals") {
  Setup setup{examples(80, 10), {.threads = 5}};
  bool in_callback = true, afterwards = false;
  SECTION("when the library starts the pool") {}
  SECTION("when a callback does") {
    setup.fit.threads = 1;
    setup.fit.on_epoch = [&](const mn::EpochEvent&) {
      in_callback = pool_is_untouched();
      return mn::Action::Stop;
    };
  }
  std::thread([&] {
    train_rows<float>(setup);
    afterwards = pool_is_untouched();
  }).join();
  CHECK(in_callback);
  CHECK(afterwards);
}

TEST_CASE("The caller's rounding mode, traps and flags survive, and change no bit") {
  Examples tables = examples(40, 20);
  tables[1].x(3, 0) = missing;
  tables[2].y(3, 0) = 1e30;
  const auto data = dataset<float>(tables);
  REQUIRE(pool_is_untouched());  // so that no thread is born under the modes below

  for (const Index threads : {1, 3}) {
    const auto run = [&](int rounding, [[maybe_unused]] int traps, int flags) {
      std::fenv_t kept;
      std::fegetenv(&kept);
      std::fesetround(rounding);
      std::feclearexcept(FE_ALL_EXCEPT);
      std::feraiseexcept(flags);
#if defined(__GLIBC__) && defined(__x86_64__)
      feenableexcept(traps);
#endif
      auto fleet = make_fleet<Mlp, float>(40);
      mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{}, {.schedule = {.cosine = 9}});
      trainer.fit(data, {.epochs = 2,
                         .batch_size = 4,
                         .threads = threads,
                         .standardize = mn::Standardize::Inputs});
      fleet.predict(data, {.threads = threads});
      const int flags_after = std::fetestexcept(FE_ALL_EXCEPT), rounding_after = std::fegetround();
      const bool denormals = keeps_denormals();
      std::fesetenv(&kept);

      CHECK(flags_after == flags);
      CHECK(rounding_after == rounding);
      CHECK(denormals);
      return standing(trainer);
    };
    const MatrixXd usual = run(FE_TONEAREST, 0, 0);
    CHECK(same_bits(run(FE_UPWARD, 0, FE_DIVBYZERO), usual));
    CHECK(same_bits(run(FE_TONEAREST, FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW, 0), usual));
  }
}

TEST_CASE("An exception on a training thread reaches the caller, and loses no work") {
  const auto data = dataset<float>(examples(40, 300));
  for (const Layout layout : layouts) {
    for (const Index team : {1, 2}) {
      mn::FitOptions options{.epochs = 3,
                             .batch_size = 256,
                             .threads = 4,
                             .layout = layout,
                             .epoch_limit = 3,
                             .threads_per_model = team};
      auto fleet = make_fleet<Mlp, float>(40), twin = fleet;
      mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{}), undisturbed(twin, mn::Mse{}, mn::Adam{});
      undisturbed.fit(data, options);
      options.on_epoch = [](const mn::EpochEvent& event) {
        if (event.position == 20) throw std::runtime_error("from the callback");
        return mn::Action::Continue;
      };
      CHECK_THROWS_WITH(trainer.fit(data, options), "from the callback");
      CHECK(pool_is_untouched());
      options.on_epoch = nullptr;
      trainer.fit(data, options);
      CHECK(same_bits(standing(trainer), standing(undisturbed)));
    }
  }
}

/// Trains on three threads, of which the callback must see at least two.
inline bool trains_on_threads(const MatrixXd& expected) {
  Setup setup{examples(200, 10), {.threads = 3, .layout = Layout::Samples}};
  std::set<std::thread::id> seen;
  setup.fit.on_epoch = [&](const mn::EpochEvent&) {
    seen.insert(std::this_thread::get_id());
    if (seen.size() < 2) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return mn::Action::Continue;
  };
  return same_bits(train_rows<float>(setup).standing, expected) && seen.size() > 1;
}

TEST_CASE("A fit has threads in any build, and in the child of a process that has had some") {
  const MatrixXd expected =
      train_rows<float>({examples(200, 10), {.threads = 1, .layout = Layout::Samples}}).standing;
  CHECK(trains_on_threads(expected));
#if !defined(_WIN32)
  if (!children_may_start_threads()) return;
  CHECK(holds_in_a_child([&] {
    return trains_on_threads(expected) &&
           holds_in_a_child([&] { return trains_on_threads(expected); });
  }));
#endif
}
