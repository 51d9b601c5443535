#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "forecast/harness.hpp"
#include "forecast/reseal.hpp"
#include "forecast/saved/folder.hpp"
#include "forecast/saved/state_file.hpp"
#include "forecast/work.hpp"
#include "support/catch.hpp"

namespace {

namespace fs = std::filesystem;
using namespace testing;
using forecast::SavedFolder;
using Names = std::vector<std::string>;

const std::string lag = forecast::lag_file;
const std::string state = forecast::state_file;

std::string table(double level) {
  return "id,t,y\n" + lines("a", 0, 60, [&](int t) { return level + (t * t) % 7; });
}

void put(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

/// A trained folder, over which numbered runs can be saved. Each file of run n says n.
struct Runs : Job {
  forecast::State trained;
  const fs::path out = paths.out;

  Runs() {
    run(table(100));
    trained = SavedFolder().open(out);
  }

  static std::string pooled(std::int64_t number) {
    return "pooled-" + std::to_string(number % 3) + ".safetensors";
  }

  void save(std::int64_t number, const fs::path& into) const {
    apps::Output output(into, forecast::is_output_file);
    const auto write = [&](const fs::path& path) { put(path, std::to_string(number)); };
    output.write("forecasts.csv", std::to_string(number));
    forecast::State numbered = trained;
    numbered.step = number;
    forecast::save_and_commit(settings, numbered, {{lag, write}, {pooled(number), write}}, output);
  }

  static std::string text_of(const SavedFolder& saved, const std::string& name) {
    std::string text;
    saved.read(name, [&](const fs::path& path) { text = slurp(path); });
    return text;
  }

  /// The number of the run that a reader gets. Throws on a mix.
  std::int64_t read() const {
    SavedFolder saved;
    const std::int64_t number = saved.open(out).step;
    for (const std::string& name : {lag, pooled(number)}) {
      if (text_of(saved, name) != std::to_string(number)) throw std::runtime_error("a mix");
    }
    return number;
  }

  static Names files_of(std::int64_t number) {
    return {"forecasts.csv", lag, "models.csv", pooled(number), "report.html", state};
  }
};

}  // namespace

TEST_CASE("files that were mixed, edited or cut by hand are refused by name") {
  Job job, other;
  job.run(table(100));
  other.run(table(500) + "a,60,400\n");
  const fs::path out = job.paths.out;
  const std::string text = job.file(state);
  const auto refused = [&](const std::string& name, const std::string& content, const char* why) {
    const std::string before = job.file(name);
    put(out / name, content);
    CHECK_THROWS_WITH(SavedFolder().open(out), says((out / name).string()) && says(why));
    put(out / name, before);
  };
  const auto edited = [&](const std::string& from, const std::string& to) {
    return std::string(text).replace(text.find(from), from.size(), to);
  };
  refused(lag, other.file(lag), "not from the same run");
  refused(lag, job.file(lag) + ' ', "is damaged");
  refused(state, edited("\"horizon\":3", "\"horizon\":4"), "the checksum does not match");
  refused(state, edited("\"version\":3", "\"version\":1"), "edited");
  refused(state, edited("\"version\":3", "\"version\":4"), "a newer version");
  refused(state, edited("\"horizon\":3", "\"horizon\":3e52"), "not a whole number");
  refused(state, edited("\"last_time\":59", "\"last_time\":59.5"), "line 2: 59.5 is not a whole");
  refused(state, edited(lag, "../" + lag), "not the name of a nets file");
  std::string files = "\"files\":{";
  for (int i = 0; i < 128; ++i) files += '"' + std::to_string(i) + R"(":{"bytes":1,"crc32":1},)";
  refused(state, edited("\"files\":{", files), "more than 128 files");
  refused(state, text + text, "line 4: the file goes on");
  refused(state, text.substr(0, text.rfind('{')), "line 3: the file is cut short");
  refused(state, text.substr(0, text.size() - 1), "cut short");
  refused(state, "", "line 1: the file is cut short");
  refused(state, std::string(100'000, '[') + '\n', "nested more than 16 deep");
  refused(state, std::string(forecast::limits::state_line_bytes + 9999, ' '), "longer than 64 MiB");

  reseal(out);  // which makes the checksums by its own code
  CHECK(job.file(state) == text);
  fs::remove(out / lag);
  CHECK_THROWS_WITH(SavedFolder().open(out), says(lag + " is missing"));
  fs::resize_file(out / state, forecast::limits::state_bytes + 1);
  CHECK_THROWS_WITH(SavedFolder().open(out), says("state.jsonl is larger than 16 GiB"));
}

TEST_CASE("lines of any length are read, and brackets in a key are no nesting") {
  forecast::State saved = Runs().trained;
  std::string& key = saved.profiles.at(0).key.at(0);
  key = "\\\"";
  std::ostringstream first;
  forecast::write_state(saved, {}, first);
  const std::size_t start = first.str().find('\n') + 1;
  const std::size_t length = first.str().find('\n', start) - start;
  key.append((length / 4096 + 2) * 4096 - length - 8, '[');  // the reader's pieces are 4096 bytes
  for (int more = 0; more < 12; ++more, key += '{') {
    std::stringstream file;
    forecast::write_state(saved, {}, file);
    CHECK(forecast::read_state(file, state).state.profiles.at(0).key == csv::Key{key});
  }
}

TEST_CASE("an error in version 1's nets names their file") {
  Job job;
  const fs::path saved = job.folder / "saved";
  fs::copy(fs::path(MANYNETS_TESTS_DIR) / "forecast" / "version_1", saved);
  put(saved / lag, "not nets");
  job.predict_from(saved);
  CHECK_THROWS_WITH(job.run(slurp(saved / "history.csv")), says((saved / lag).string()));
}

TEST_CASE("a reader keeps its run while another replaces it") {
  const Runs runs;
  runs.save(1, runs.out);
  SavedFolder saved;
  CHECK(saved.open(runs.out).step == 1);
  runs.save(2, runs.out);
  CHECK(Runs::text_of(saved, lag) == "1");
  CHECK(Runs::text_of(saved, Runs::pooled(1)) == "1");
  CHECK(runs.read() == 2);
}

TEST_CASE("a reader beside two writers sees whole runs") {
  const Runs runs;
  runs.save(1, runs.out);
  std::atomic<int> writing = 2, failures = 0;
  const auto write = [&](std::int64_t first) {
    try {
      for (std::int64_t number = first; number < first + 30; ++number) runs.save(number, runs.out);
    } catch (const std::exception&) {
      ++failures;
    }
    --writing;
  };
  std::thread one(write, 100), two(write, 200);
  while (writing > 0) {
    try {
      runs.read();
    } catch (const std::exception&) {
      ++failures;
    }
  }
  one.join();
  two.join();
  CHECK(failures == 0);
  const std::int64_t last = runs.read();
  CHECK(last % 100 == 29);
  CHECK(runs.file("forecasts.csv") == std::to_string(last));
  CHECK(apps::names_in(runs.out) == Runs::files_of(last));
}

TEST_CASE("a commit that was cut short after any rename is read whole, and finished") {
  const Runs runs;
  const fs::path next = runs.folder / "next", committed = runs.out / apps::commit_folder;
  runs.save(2, next);
  const Names names = apps::names_in(next);
  for (std::size_t moved = 0; moved <= names.size(); ++moved) {
    for (const bool read_only : {false, true}) {
      runs.save(1, runs.out);
      put(committed / apps::journal_file, Runs::pooled(1) + "\n../history.csv\n");
      for (std::size_t i = 0; i < names.size(); ++i) {
        put((i < moved ? runs.out : committed) / names[i], slurp(next / names[i]));
      }
      if (read_only) {
        // Permissions do not bind root, but nobody can rename a file onto a folder.
        if (moved == 0) {
          fs::remove(runs.out / names[0]);
          fs::create_directory(runs.out / names[0]);
        }
        fs::permissions(runs.out, fs::perms::owner_write, fs::perm_options::remove);
        CHECK(runs.read() == 2);
        fs::permissions(runs.out, fs::perms::owner_write, fs::perm_options::add);
        if (moved == 0) CHECK(fs::remove(runs.out / names[0]));
        const apps::Output next_run(runs.out);
      } else {
        CHECK(runs.read() == 2);
      }
      CHECK(runs.file("forecasts.csv") == "2");
      CHECK(apps::names_in(runs.out) == Runs::files_of(2));
    }
  }
  CHECK(fs::exists(runs.folder / "history.csv"));
}

TEST_CASE("a writer that is killed at any moment leaves a whole run") {
  const Runs runs;
  runs.save(1, runs.out);
  std::int64_t last = 1;
  for (int round = 0; round < 40; ++round) {
    const pid_t writer = ::fork();
    REQUIRE(writer >= 0);
    if (writer == 0) {
      try {
        for (std::int64_t number = last + 1;; ++number) runs.save(number, runs.out);
      } catch (...) {
        ::_exit(1);
      }
    }
    std::this_thread::sleep_for(std::chrono::microseconds(500 * round));
    ::kill(writer, SIGKILL);
    int status = 0;
    REQUIRE(::waitpid(writer, &status, 0) == writer);
    CHECK(WIFSIGNALED(status));
    const std::int64_t now = runs.read();
    CHECK(now >= last);
    CHECK(runs.file("forecasts.csv") == std::to_string(now));
    last = now;
  }
  runs.save(last + 1, runs.out);
  CHECK(apps::names_in(runs.out) == Runs::files_of(last + 1));
}

TEST_CASE("what dead runs left goes, and what a live run or the user owns stays") {
  const Runs runs;
  runs.save(1, runs.out);
  apps::Output live(runs.out);
  put(live.stage("live.txt"), "live");
  const Names dead{forecast::feature_file, std::string(".unfinished-aaaaaa/") + apps::journal_file,
                   ".unfinished-aaaaaa/anything", ".unfinished-bbbbbb/" + lag + ".7.partial"};
  const Names own{"notes.txt", "mine.safetensors", "pooled-mine.safetensors",
                  ".unfinished-drafts/letter.txt", "../linked/" + state};
  for (const Names& names : {dead, own}) {
    for (const std::string& name : names) put(runs.out / name, "kept");
  }
  fs::create_directory_symlink(runs.folder / "linked", runs.out / ".unfinished-linked");
  runs.save(2, runs.out);
  for (const std::string& name : dead) CHECK(!fs::exists(runs.out / *fs::path(name).begin()));
  for (const std::string& name : own) CHECK(runs.file(name) == "kept");
  CHECK(!fs::exists(runs.out / Runs::pooled(1)));
  live.commit();
  CHECK(runs.file("live.txt") == "live");
}

TEST_CASE("work is shared out once, and stops at an error or on request") {
  std::atomic<bool> stop = false;
  const forecast::Settings settings{.threads = 3, .stop = &stop};
  std::vector<int> visits(100);
  forecast::in_parallel(settings, visits.size(), [&](std::size_t i) { ++visits[i]; });
  CHECK(visits == std::vector<int>(100, 1));
  const auto fail = [](std::size_t) { throw std::runtime_error("no"); };
  CHECK_NOTHROW(forecast::in_parallel(settings, 0, fail));
  CHECK_THROWS_WITH(forecast::in_parallel(settings, 9, fail), "no");
  stop = true;
  CHECK_THROWS_AS(forecast::in_parallel(settings, 9, fail), forecast::Interrupted);
}
