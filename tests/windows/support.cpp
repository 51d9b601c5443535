#include "windows/support.hpp"

#include <windows.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <stdexcept>

namespace windows {

Child::Child(const std::string& tag, const std::filesystem::path& folder) {
  wchar_t self[4096] = {};
  GetModuleFileNameW(nullptr, self, 4095);
  SetEnvironmentVariableW(L"MANYNETS_TEST_FOLDER", folder.c_str());
  std::wstring command = L"child --out NUL " + std::wstring(tag.begin(), tag.end());
  STARTUPINFOW start{};
  start.cb = sizeof start;
  PROCESS_INFORMATION started{};
  // It inherits all that it can, so that a lock that leaks into it is noticed.
  if (!CreateProcessW(self, command.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start,
                      &started)) {
    throw std::runtime_error("cannot start " + tag);
  }
  CloseHandle(started.hThread);
  process_ = started.hProcess;
}

Child::~Child() {
  kill();
  CloseHandle(process_);
}

unsigned long Child::wait() const {
  DWORD status = 1;
  WaitForSingleObject(process_, 120'000);
  GetExitCodeProcess(process_, &status);
  return status;
}

void Child::kill() const {
  TerminateProcess(process_, 9);
  wait();
}

static std::atomic<std::uint64_t> room = UINT64_MAX;

FullDisk::FullDisk(std::size_t bytes) { room = bytes; }
FullDisk::~FullDisk() { room = UINT64_MAX; }

/// The linker sends the library's calls of WriteFile here. Those through <windows.h> go past.
extern "C" BOOL __wrap_WriteFile(HANDLE file, const void* from, DWORD size, DWORD* moved,
                                 OVERLAPPED* at) {
  const std::uint64_t offset = std::uint64_t{at->OffsetHigh} << 32 | at->Offset;
  if (offset >= room) {
    SetLastError(ERROR_DISK_FULL);
    return FALSE;
  }
  return WriteFile(file, from, static_cast<DWORD>(std::min<std::uint64_t>(size, room - offset)),
                   moved, at);
}

}  // namespace windows
