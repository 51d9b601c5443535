// The layers below a streaming fit: the manifest, the locks, merging, and the pipeline.
#pragma once

#include "io/scratch.hpp"
#include "support/catch.hpp"

#include <manynets/scale/folder.hpp>
#include <manynets/scale/pipeline.hpp>

#include <atomic>
#include <memory>
#include <thread>

namespace folder_tests {

namespace md = manynets::detail;
using manynets::Index;

inline md::Manifest job() { return {10, 100, 4, {{"epochs", "3"}}}; }

inline void write_chunk(const md::Folder& store, Index chunk) {
  const std::vector<float> values(4, static_cast<float>(chunk));
  const md::ConstColumns columns{{"values", md::column(values.data())}};
  md::ModelWriter file(store.chunk_path(chunk), {{"job", store.fingerprint()}}, columns,
                       store.manifest().ids_of(chunk));
  file.write(0, store.manifest().size_of(chunk), columns);
  file.commit();
}

TEST_CASE("a store refuses another job, and names each difference") {
  const scratch::Folder folder;
  md::Folder::create(folder / "a" / "b", job());
  CHECK(md::Folder::create(folder / "a" / "b", job()).manifest().chunks() == 3);
  md::Manifest other = job();
  other.models = 11;
  other.settings = {{"epochs", "4"}, {"noise", "1"}};
  CHECK_THROWS_WITH(md::Folder::create(folder / "a" / "b", other),
                    says("epochs is 3 there and 4 here; models is 10 there and 11 here; "
                         "noise is not set there and 1 here"));
  other.settings = {{"name", "\xff"}};
  CHECK_THROWS_WITH(md::Folder::create(folder / "c", other), says("UTF-8"));
}

TEST_CASE("of two jobs that race for a new store, exactly one gets it") {
  for (int round = 0; round < 20; ++round) {
    const scratch::Folder folder;
    std::atomic<int> accepted = 0;
    const auto start = [&](Index models) {
      try {
        md::Folder::create(folder / "store", {models, 0, 4, {}});
        ++accepted;
      } catch (const manynets::UsageError&) {  // NOLINT(bugprone-empty-catch): the other won
      }
    };
    std::thread other(start, 1);
    start(2);
    other.join();
    CHECK(accepted == 1);
  }
}

TEST_CASE("a damaged or newer manifest is refused") {
  const scratch::Folder folder;
  CHECK_THROWS_WITH(md::Folder(folder.path()), says("not a store"));
  md::Folder::create(folder.path(), job());
  const auto path = folder / "manifest.json";
  const std::string good = scratch::read(path);
  const auto changed = [&](const std::string& from, const std::string& to) {
    scratch::write(path, std::string(good).replace(good.find(from), from.size(), to));
    md::Manifest::read(path);
  };
  CHECK_THROWS_WITH(changed(R"("3")", R"("4")"), says("checksum") && says(path));
  CHECK_THROWS_WITH(changed(R"("4")", R"("0")"), says("chunk_size must be"));
  CHECK_THROWS_WITH(changed(R"("10")", R"("-1")"), says("models must be"));
  CHECK_THROWS_WITH(changed(R"("version": 1)", R"("version": 99)"), says("newer"));
  CHECK_THROWS_WITH(changed(R"("epochs")", R"("epochs": "9", "epochs")"), says("twice"));
  CHECK_THROWS_WITH(changed("}", ""), says("not a JSON object"));
  CHECK_THROWS_WITH(changed("}", std::string(1 << 20, ' ') + '}'), says("at most 1048576 bytes"));
}

TEST_CASE("a lock excludes others from its chunk only") {
  const scratch::Folder folder;
  const auto store = md::Folder::create(folder.path(), job());
  const auto held = store.lock(1, false);
  REQUIRE(held);
  CHECK_FALSE(store.lock(1, false));
  CHECK(store.lock(2, false));
}

TEST_CASE("a partial file stays while its writer lives, and then goes with any write or sweep") {
  const scratch::Folder folder;
  const auto store = md::Folder::create(folder.path(), job());
  const auto clean = [&, by_sweep = GENERATE(false, true)] {
    by_sweep ? store.sweep() : md::AtomicFile(folder / "another").commit();
  };
  scratch::Path partial;
  {
    const md::AtomicFile file(store.chunk_path(1));
    for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
      if (entry.path().extension() == ".partial") partial = entry.path();
    }
    clean();
    CHECK(md::present(partial));
  }
  scratch::write(partial, "half");  // as a killed writer leaves it
  scratch::write(folder / "notes.20240101120000.partial", "the user's own");
  CHECK(store.written().empty());
  clean();
  CHECK_FALSE(md::present(partial));
  CHECK(md::present(folder / "notes.20240101120000.partial"));
}

TEST_CASE("another machine's partial file stays, since its lock may not be seen from here") {
  const scratch::Folder folder;
  const auto store = md::Folder::create(folder.path(), job());
  const scratch::Path partial =
      store.chunk_path(1).string() + GENERATE(".17", ".4294967313") + ".partial";
  scratch::write(partial, "half");
  store.sweep();
  REQUIRE(md::present(partial));
  last_write_time(partial, last_write_time(partial) - std::chrono::days(8));
  store.sweep();
  CHECK_FALSE(md::present(partial));
}

TEST_CASE("merging copies what is missing or damaged, and nothing foreign or damaged") {
  const scratch::Folder folder;
  const auto a = md::Folder::create(folder / "a", job());
  const auto b = md::Folder::create(folder / "b", job());
  write_chunk(a, 0);
  write_chunk(a, 1);
  write_chunk(b, 1);
  write_chunk(b, 2);
  CHECK(manynets::merge_stores(b.path(), a.path()) == 2);
  CHECK(a.written() == std::vector<Index>{0, 1, 2});

  scratch::flip(a.chunk_path(1), a.open(1).tensor("values").offset);
  CHECK_THROWS_WITH(manynets::merge_stores(a.path(), folder / "c"), says("model 104"));
  CHECK(manynets::merge_stores(b.path(), a.path()) == 4);
  CHECK(scratch::read(a.chunk_path(1)) == scratch::read(b.chunk_path(1)));

  const auto other = md::Folder::create(folder / "other", {10, 100, 4, {{"epochs", "9"}}});
  CHECK_THROWS_WITH(manynets::merge_stores(other.path(), a.path()), says("epochs is 3 there"));
  std::filesystem::copy(a.chunk_path(0), other.chunk_path(0));
  CHECK_THROWS_WITH(other.open(0), says("another job"));
  std::filesystem::copy(b.chunk_path(1), b.chunk_path(0));
  CHECK_THROWS_WITH(b.open(0), says("another chunk"));
}

TEST_CASE("the pipeline loads the next piece while one trains, and holds at most two") {
  const bool overlap = GENERATE(false, true);
  const auto caller = std::this_thread::get_id();
  std::atomic<int> loads = 0, alive = 0;
  int most_alive = 0;
  bool left_the_thread = false, overlapped = true;
  std::vector<int> written;
  md::pipeline(
      overlap,
      [&]() -> std::shared_ptr<int> {
        left_the_thread |= std::this_thread::get_id() != caller;
        const int piece = loads++;
        if (piece == 5) return nullptr;
        most_alive = std::max(most_alive, ++alive);
        return {new int(piece), [&](const int* freed) { delete freed, --alive; }};
      },
      [&](int& piece) {
        for (int wait = 0; overlap && loads < piece + 2 && wait < 10000; ++wait) {
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        overlapped &= loads == piece + 2;
        piece += 10;
      },
      [&](int piece) { written.push_back(piece); });
  CHECK(written == std::vector<int>{10, 11, 12, 13, 14});
  CHECK(most_alive == (overlap ? 2 : 1));
  CHECK(overlapped == overlap);
  CHECK(left_the_thread == overlap);
}

TEST_CASE("the pipeline writes every trained piece before it passes on an error") {
  const bool overlap = GENERATE(false, true), in_load = GENERATE(false, true);
  int loads = 0;
  std::vector<int> written;
  const auto load = [&] {
    if (in_load && loads == 2) throw std::runtime_error("third");
    return std::make_unique<int>(loads++);
  };
  const auto train = [](int piece) {
    if (piece == 2) throw std::runtime_error("third");
  };
  CHECK_THROWS_WITH(
      md::pipeline(overlap, load, train, [&](int piece) { written.push_back(piece); }), "third");
  CHECK(written == std::vector<int>{0, 1});
}

}  // namespace folder_tests
