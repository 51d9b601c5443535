// The part of Windows that we call. <windows.h> would put thousands of macros into users' code, so
// it is declared here, under names that clash with nothing if they include that header themselves.
// tests/windows/declarations.cpp holds all this against it.
#pragma once

#include <manynets/core/config.hpp>

#include <cstdint>

#if defined(_WIN32)

#if !defined(_WIN64)
#error "manynets needs a 64-bit build under Windows"
#endif

namespace manynets::inline MANYNETS_ISA::detail::kernel32 {

using Handle = std::intptr_t;
using Dword = std::uint32_t;
using Name = const wchar_t*;

inline constexpr Dword generic_read = 0x80000000, generic_write = 0x40000000, may_delete = 0x10000;
inline constexpr Dword share_all = 7, create_new = 1, open_existing = 3, open_always = 4;
inline constexpr Dword backup_semantics = 0x02000000;  // lets a folder be opened
inline constexpr Dword read_only = 1, directory = 0x10, reparse_point = 0x400, type_disk = 1;
inline constexpr Dword lock_at_once = 1, lock_exclusive = 2;
inline constexpr Dword replace_if_exists = 1, posix_semantics = 2;
inline constexpr Dword utf8 = 65001, plain_system_message = 0x12FF;
inline constexpr int rename_info = 3, rename_info_ex = 22, physical_dns_name = 7;

inline constexpr int file_not_found = 2, path_not_found = 3, access_denied = 5, no_more_files = 18,
                     write_protect = 19, sharing_violation = 32, lock_violation = 33,
                     handle_eof = 38, handle_disk_full = 39, file_exists = 80, disk_full = 112,
                     invalid_name = 123, already_exists = 183;

/// 64 bits that are aligned as 32.
struct Halves {
  Dword low, high;
  std::int64_t whole() const { return static_cast<std::int64_t>(std::uint64_t{high} << 32 | low); }
};

struct Overlapped {
  std::uintptr_t internal[2];
  std::int64_t offset;
  Handle event;
};

struct Attributes {
  Dword flags;
  Halves created, accessed, written;  // in units of 100 ns
  Dword size[2];
};

struct FindData {
  Attributes attributes;
  Dword reserved[2];
  wchar_t name[260], short_name[14];
};

struct RenameInfo {
  Dword flags;
  Handle root;
  Dword name_bytes;
  wchar_t name[1];  // runs on past the end
};

struct MemoryStatus {
  Dword length, load;
  std::int64_t installed, others[6];
};

// clang-format off
int last_error() asm("GetLastError");
int close(Handle) asm("CloseHandle");
Handle open(Name, Dword access, Dword share, void*, Dword how, Dword flags, Handle) asm("CreateFileW");
int read(Handle, void*, Dword, Dword* moved, Overlapped*) asm("ReadFile");
int write(Handle, const void*, Dword, Dword* moved, Overlapped*) asm("WriteFile");
int flush(Handle) asm("FlushFileBuffers");
int lock(Handle, Dword flags, Dword, Dword length, Dword length_high, Overlapped*) asm("LockFileEx");
Dword file_type(Handle) asm("GetFileType");
int file_size(Handle, std::int64_t*) asm("GetFileSizeEx");
int set_information(Handle, int kind, void*, Dword bytes) asm("SetFileInformationByHandle");
Dword final_path(Handle, wchar_t*, Dword room, Dword flags) asm("GetFinalPathNameByHandleW");
Dword full_path(Name, Dword room, wchar_t*, wchar_t**) asm("GetFullPathNameW");
int attributes(Name, int level, Attributes*) asm("GetFileAttributesExW");
int delete_file(Name) asm("DeleteFileW");
int create_directory(Name, void*) asm("CreateDirectoryW");
Handle find_first(Name, FindData*) asm("FindFirstFileW");
int find_next(Handle, FindData*) asm("FindNextFileW");
int find_close(Handle) asm("FindClose");
int disk_space(Name, std::uint64_t* available, void*, void*) asm("GetDiskFreeSpaceExW");
int memory_status(MemoryStatus*) asm("GlobalMemoryStatusEx");
int computer_name(int kind, wchar_t*, Dword* room) asm("GetComputerNameExW");
void now(Halves*) asm("GetSystemTimeAsFileTime");
void sleep(Dword milliseconds) asm("Sleep");
Dword message(Dword flags, const void*, Dword code, Dword, wchar_t*, Dword room, void*) asm("FormatMessageW");
int narrow(Dword page, Dword, Name, int length, char*, int room, const char*, int*) asm("WideCharToMultiByte");
void acquire(void** lock) asm("AcquireSRWLockExclusive");
void release(void** lock) asm("ReleaseSRWLockExclusive");
void acquire_shared(void** lock) asm("AcquireSRWLockShared");
void release_shared(void** lock) asm("ReleaseSRWLockShared");
// clang-format on

}  // namespace manynets::inline MANYNETS_ISA::detail::kernel32

#endif
