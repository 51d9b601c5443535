// What can go wrong under Windows alone: its names, its rules for open files, its threads.
#include <windows.h>

#include <manynets/core/parallel.hpp>
#include <manynets/core/shared_mutex.hpp>
#include <manynets/scale/folder.hpp>

#include <cmath>
#include <future>

#include "io/scratch.hpp"
#include "support/catch.hpp"

namespace {

namespace md = manynets::detail;
using manynets::Index;
using scratch::Path;
using namespace std::chrono_literals;

const md::Manifest job{10, 100, 4, {}};

void put(const Path& path, const std::string& bytes) {
  md::AtomicFile file(path);
  file.write(0, bytes.data(), std::ssize(bytes));
  file.commit();
}

std::string get(const Path& path) {
  const md::InputFile file(path);
  return file.read_text(0, file.size());
}

/// Makes a store, and replaces, lists, locks and sweeps in it.
void use_store(const Path& path) {
  const auto store = md::Folder::create(path, job);
  put(store.chunk_path(2), "old");
  put(store.chunk_path(2), "new");
  CHECK(get(store.chunk_path(2)) == "new");
  CHECK(md::Folder(path).written() == std::vector<Index>{2});
  CHECK(store.lock(1, true)->exclusive());
  Path partial = store.chunk_path(1);
  partial += md::text('.', std::uint64_t{md::machine_number()} << 32, ".partial");
  put(partial, "half");
  store.sweep();
  CHECK_FALSE(md::present(partial));
  std::uint64_t bytes = 0;
  CHECK_FALSE(md::os::free_bytes(path, bytes));
  CHECK(bytes > 0);
}

/// As Python or an editor opens a file: others may read and write it, but not replace it.
md::Descriptor open_as_others_do(const Path& path) {
  const HANDLE file = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                  nullptr, OPEN_EXISTING, 0, nullptr);
  REQUIRE(file != INVALID_HANDLE_VALUE);
  return md::Descriptor(reinterpret_cast<md::os::Handle>(file));
}

/// Wine cannot replace an open file. With this set, that call plays NTFS's part.
std::atomic<bool> as_ntfs = false;

}  // namespace

extern "C" BOOL __wrap_SetFileInformationByHandle(HANDLE file, FILE_INFO_BY_HANDLE_CLASS kind,
                                                  FILE_RENAME_INFO* request, DWORD size) {
  const DWORD both = FILE_RENAME_FLAG_REPLACE_IF_EXISTS | FILE_RENAME_FLAG_POSIX_SEMANTICS;
  if (as_ntfs && kind == md::kernel32::rename_info_ex && request->Flags == both) {
    MoveFileW(request->FileName, (request->FileName + std::wstring(L".gone")).c_str());
    kind = FileRenameInfo;
  }
  return SetFileInformationByHandle(file, kind, request, size);
}

TEST_CASE("no byte is translated, and offsets have 64 bits") {
  const scratch::Folder folder;
  const std::string bytes("a\nb\r\n\x1a\0z", 8);
  put(folder / "small", bytes);
  CHECK(scratch::read(folder / "small") == bytes);
  CHECK(get(folder / "small") == bytes);

  const Index beyond = (Index{1} << 32) + 3;
  md::AtomicFile large(folder / "large");
  large.write(3, "near", 4);
  large.write(beyond, "away", 4);
  large.commit();
  const md::InputFile file(folder / "large");
  CHECK(file.size() == beyond + 4);
  CHECK(file.read_text(3, 4) + file.read_text(beyond, 4) == "nearaway");
  CHECK_THROWS_WITH(file.read_text(beyond, 5), says("truncated at byte 4294967303"));

  const auto lock = md::ChunkLock::take(folder / "lock", 3, false);
  CHECK(md::ChunkLock::take(folder / "lock", beyond, false));

  const std::string several_calls = std::string(40 << 20, 'x') + 'y';
  put(folder / "small", several_calls);
  CHECK((get(folder / "small") == several_calls));
}

TEST_CASE("a path may be any Unicode, and is UTF-8 in messages") {
  const scratch::Folder folder;
  const std::string name = "caf\xC3\xA9 \xE7\xB6\xB2 \xF0\x9F\x98\x80";
  const Path wide = folder / L"caf\u00E9 \u7DB2 \U0001F600";
  use_store(wide);
  CHECK(GetFileAttributesW((wide / "manifest.json").c_str()) != INVALID_FILE_ATTRIBUTES);
  CHECK_THROWS_WITH(get(wide / "none"), says(name + "\\none: cannot open: No such file"));
  const Path half_a_pair = folder / std::wstring(1, wchar_t{0xD800});
  CHECK_THROWS_AS(get(half_a_pair), manynets::FileError);
}

TEST_CASE("a path may be long, relative or on a share") {
  const scratch::Folder folder;
  const std::string level(100, 'd');
  use_store(folder / level / level / level / level);
  use_store(folder / "a/../b/");
  use_store(LR"(\\?\)" + (folder / "verbatim").native());
  CHECK(md::Folder::exists(folder / "verbatim"));

  const Path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  use_store("relative");
  std::filesystem::current_path(before);
  CHECK(md::Folder::exists(folder / "relative"));

  if (const char* share = std::getenv("MANYNETS_TEST_SHARE")) {  // one that is the temporary folder
    const Path there = share / folder.path().filename();
    use_store(there / "shared" / "store");
    use_store(there / "shared" / level / level / level);
    CHECK(md::Folder::exists(folder / "shared" / "store"));
  }
}

TEST_CASE("devices, streams, forbidden names and read-only files are refused") {
  const scratch::Folder folder;
  CHECK_THROWS_WITH(put("NUL", "x"), says("not a regular file"));
  CHECK_THROWS_WITH(get("NUL"), says("not a regular file"));
  CHECK_THROWS_WITH(put(folder / "run 12:30", "x"), says("(Windows error 123)"));
  CHECK_THROWS_WITH(put(folder / "why?", "x"), says("cannot write"));
  CHECK_THROWS_WITH(put("", "x"), says("cannot write"));
  CHECK(scratch::entries(folder.path()) == 0);

  put(folder / "file", "old");
  CHECK_THROWS_AS(md::Folder::create(folder / "file", job), manynets::FileError);
  CHECK_THROWS_AS(md::Folder::create(folder / "file" / "store", job), manynets::FileError);
  SetFileAttributesW((folder / "file").c_str(), FILE_ATTRIBUTE_READONLY);
  CHECK_THROWS_WITH(put(folder / "file", "new"), says("Permission denied"));
  SetFileAttributesW((folder / "file").c_str(), FILE_ATTRIBUTE_NORMAL);
  CHECK(get(folder / "file") == "old");
}

TEST_CASE("a file that is open is replaced when the system allows it, and is never harmed") {
  const scratch::Folder folder;
  const Path path = folder / "file";
  put(path, "old");
  SECTION("at once with POSIX semantics, and its reader keeps the old one") {
    const md::InputFile reader(path);
    as_ntfs = true;
    CHECK_NOTHROW(put(path, "newer"));
    as_ntfs = false;
    CHECK(reader.read_text(0, 3) == "old");
    CHECK(get(path) == "newer");
  }
  SECTION("or else once it is closed") {
    md::Descriptor reader = open_as_others_do(path);
    auto writer = std::async(std::launch::async, [&] { put(path, "new"); });
    CHECK(writer.wait_for(500ms) == std::future_status::timeout);
    CHECK(get(path) == "old");
    reader = md::Descriptor();
    writer.get();
    CHECK(get(path) == "new");
  }
  SECTION("or not at all") {
    const md::Descriptor reader = open_as_others_do(path);
    CHECK_THROWS_WITH(put(path, "new"), says(path) && says("open elsewhere"));
    CHECK(get(path) == "old");
    CHECK(scratch::entries(folder.path()) == 1);
  }
}

TEST_CASE("writers and a reader of one name always meet a whole file") {
  const scratch::Folder folder;
  const Path path = folder / "file";
  put(path, std::string(5000, 'a'));
  const auto write = [&](char letter) {
    for (int round = 0; round < 50; ++round) put(path, std::string(5000, letter));
  };
  auto one = std::async(std::launch::async, write, 'b');
  auto other = std::async(std::launch::async, write, 'c');
  while (one.wait_for(1ms) == std::future_status::timeout) {
    const std::string bytes = get(path);
    REQUIRE((bytes == std::string(5000, bytes.at(0))));
  }
  one.get();
  other.get();
  CHECK(scratch::entries(folder.path()) == 1);
}

TEST_CASE("the first writer wins, and others may open its file at once") {
  const scratch::Folder folder;
  md::AtomicFile first(folder / "file");
  first.write(0, "1", 1);
  {
    md::AtomicFile second(folder / "file");
    second.write(0, "2", 1);
    first.commit_if_absent();
    second.commit_if_absent();
  }
  open_as_others_do(folder / "file");
  CHECK(get(folder / "file") == "1");
  CHECK(scratch::entries(folder.path()) == 1);
}

TEST_CASE("half a chunk, and then nothing", "[.writer]") {
  const md::Folder store(_wgetenv(L"MANYNETS_TEST_FOLDER"));
  const auto lock = store.lock(1, false);
  md::AtomicFile file(store.chunk_path(1));
  file.write(0, "half", 4);
  Sleep(120'000);
}

TEST_CASE("a killed writer's lock goes with it, and its partial file is then swept") {
  const scratch::Folder folder;
  const auto store = md::Folder::create(folder.path(), job);
  auto mine = store.lock(2, false);
  const windows::Child writer("[writer]", folder.path());
  for (int tries = 0; tries < 6000 && scratch::entries(folder.path()) < 3; ++tries) Sleep(10);
  mine.reset();
  CHECK(store.lock(2, false));
  CHECK_FALSE(store.lock(1, false));
  store.sweep();
  CHECK(scratch::entries(folder.path()) == 3);

  auto next = std::async(std::launch::async, [&] { return store.lock(1, true)->exclusive(); });
  CHECK(next.wait_for(200ms) == std::future_status::timeout);
  writer.kill();
  CHECK(next.get());
  store.sweep();
  CHECK(scratch::entries(folder.path()) == 2);
}

TEST_CASE("no thread of the pool outlives its call") {
  HANDLE helper = nullptr;
  md::ThreadPool::run(2, [&](Index rank) {
    if (rank == 1) helper = OpenThread(SYNCHRONIZE, FALSE, GetCurrentThreadId());
  });
  CHECK(WaitForSingleObject(helper, 1000) == WAIT_OBJECT_0);
  CloseHandle(helper);
}

TEST_CASE("a new lock parts a writer from the others, though they all come at once") {
  std::atomic<int> clashes = 0;
  for (int round = 0; round < 100; ++round) {
    md::SharedMutex mutex;
    std::atomic<int> ready = 0, inside = 0;
    md::ThreadPool::run(3, [&](Index rank) {
      for (++ready; ready < 3;) std::this_thread::yield();
      const int weight = rank == 0 ? 1 : 10;
      rank == 0 ? mutex.lock_shared() : mutex.lock();
      if ((inside += weight) != weight) ++clashes;
      Sleep(1);
      inside -= weight;
      rank == 0 ? mutex.unlock_shared() : mutex.unlock();
    });
  }
  CHECK(clashes == 0);
}

TEST_CASE("the threads and the memory are those that the system gives") {
  MEMORYSTATUSEX memory{};
  memory.dwLength = sizeof memory;
  GlobalMemoryStatusEx(&memory);
  CHECK(std::cmp_equal(md::os::installed_memory(), memory.ullTotalPhys));

  DWORD_PTR allowed = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  SetProcessAffinityMask(GetCurrentProcess(), allowed & (0 - allowed));
  CHECK(md::cpus_by_affinity() == 1);
  SetProcessAffinityMask(GetCurrentProcess(), allowed);
  CHECK(md::cpus_by_affinity() == std::popcount(allowed));
}

TEST_CASE("the caller's x87 precision changes no bit, and survives") {
  const auto powers = [](std::uint16_t mode) {
    const md::KeepFloatMode keep;
    asm volatile("fldcw %0" : : "m"(mode) : "memory");
    std::vector<double> found;
    {
      const md::WorkingFloatMode working;
      const volatile double base = 0.9;
      for (int t = 0; t < 99; ++t) found.push_back(std::pow(base, t + 0.5));
    }
    std::uint16_t after = 0;
    asm volatile("fnstcw %0" : "=m"(after) : : "memory");
    CHECK(after == mode);
    return found;
  };
  CHECK(powers(0x27F) == powers(0x37F));  // of Microsoft's programs, and of MinGW's
}
