// libmanynets.dll as MATLAB uses it: loaded by name, called from any thread, and unloaded again.
#include <windows.h>

#include <manynets.h>

#include <future>

#include "io/scratch.hpp"
#include "support/catch.hpp"

#define CALL(name, ...)                                                                       \
  reinterpret_cast<decltype(&name)>(reinterpret_cast<void*>(GetProcAddress(library, #name)))( \
      __VA_ARGS__)

namespace {

/// Trains on three threads and saves. Returns the message of a last call, which fails.
std::string use(HMODULE library, const std::string& file) {
  float x[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  mn_table table = MN_TABLE_INIT;
  table.inputs = table.targets = {x, MN_FLOAT, 8, 1, 1, 1};
  mn_fit_options options = MN_FIT_OPTIONS_INIT;
  options.threads = 3;
  mn_callbacks callbacks = MN_CALLBACKS_INIT;
  callbacks.poll = [](void*, double, std::int64_t) -> int { return MN_CONTINUE; };
  mn_handle fleet = 0, data = 0, trainer = 0, report = 0;
  CHECK(CALL(mn_fleet_create, "1, dense 4 tanh, dense 1", 100, nullptr, &fleet) == MN_OK);
  CHECK(CALL(mn_dataset_create, MN_FLOAT, &data) == MN_OK);
  CHECK(CALL(mn_dataset_add, data, &table) == MN_OK);
  CHECK(CALL(mn_dataset_repeat, data, 0, 99) == MN_OK);
  CHECK(CALL(mn_trainer_create, fleet, nullptr, &trainer) == MN_OK);
  CHECK(CALL(mn_trainer_fit, trainer, data, nullptr, &options, nullptr, &report) == MN_OK);
  CHECK(CALL(mn_trainer_fit, trainer, data, nullptr, &options, &callbacks, &report) == MN_OK);
  CHECK(CALL(mn_fleet_save, fleet, file.c_str()) == MN_OK);
  CHECK(CALL(mn_fleet_save, fleet, "\xFF") != MN_OK);
  CHECK(CALL(mn_fleet_load, (file + "?").c_str(), nullptr, &fleet) == MN_FILE_ERROR);
  return CALL(mn_last_error);
}

}  // namespace

TEST_CASE("the library takes UTF-8, and unloads while the thread that used it lives on") {
  const scratch::Folder folder;
  const scratch::Path file = folder / L"\u7DB2 \U0001F600";
  const auto round = [&] {
    const HMODULE library = LoadLibraryW(L"libmanynets.dll");
    REQUIRE(library != nullptr);
    CHECK_THAT(use(library, file.string()), says("\xE7\xB6\xB2 \xF0\x9F\x98\x80"));
    CHECK(std::filesystem::remove(file));
    CHECK(FreeLibrary(library));
    CHECK(GetModuleHandleW(L"libmanynets.dll") == nullptr);
  };
  for (int times = 0; times < 3; ++times) {
    round();
    std::async(std::launch::async, round).get();
  }
}
