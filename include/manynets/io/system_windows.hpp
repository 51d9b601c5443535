// The functions of system.hpp under Windows. They leave std::filesystem's operations alone, since
// MinGW's know neither \\server\share nor paths of more than 260 characters.
#pragma once

#include <manynets/core/kernel32.hpp>
#include <manynets/io/system.hpp>

#if defined(_WIN32)

#include <algorithm>
#include <cstring>
#include <memory>

namespace manynets::inline MANYNETS_ISA::detail::os {

namespace k32 = kernel32;

/// What callers test for, and what is common, reads as it does under POSIX.
inline Error error_of(int code) {
  using enum std::errc;
  const auto is = [&](int one, int other) { return code == one || code == other; };
  if (is(k32::file_not_found, k32::path_not_found)) {
    return make_error_code(no_such_file_or_directory);
  }
  if (is(k32::file_exists, k32::already_exists)) return make_error_code(file_exists);
  if (is(k32::disk_full, k32::handle_disk_full)) return make_error_code(no_space_on_device);
  if (code == k32::access_denied) return make_error_code(permission_denied);
  if (code == k32::write_protect) return make_error_code(read_only_file_system);
  return {code, std::system_category()};
}

inline Error error_unless(bool succeeded) {
  return succeeded ? Error() : error_of(k32::last_error());
}

inline void close(Handle file) { k32::close(file); }

/// Unlike `path.string()`, this does not throw for a name that is not valid UTF-16.
inline std::string text_of(const Path& path) {
  const std::wstring& wide = path.native();
  std::string narrow(3 * wide.size(), '\0');
  const int length = k32::narrow(k32::utf8, 0, wide.data(), static_cast<int>(wide.size()),
                                 narrow.data(), static_cast<int>(narrow.size()), nullptr, nullptr);
  return narrow.substr(0, static_cast<std::size_t>(length));
}

inline std::string text_of(Error error) {
  if (error.category() == std::generic_category()) return error.message();
  if (error.value() == k32::sharing_violation) return "the file is open elsewhere";
  wchar_t words[512] = {};
  k32::message(k32::plain_system_message, nullptr, static_cast<k32::Dword>(error.value()), 0, words,
               511, nullptr);
  return text_of(Path(words)) + "(Windows error " + std::to_string(error.value()) + ")";
}

/// The name that `get(buffer, room)` gives, or an empty one. Without room it says what it needs.
template <class Get>
std::wstring name_from(const Get& get) {
  for (std::wstring name(260, L'\0');;) {
    const std::size_t room = name.size();
    name.resize(get(name.data(), static_cast<k32::Dword>(room)));
    if (name.size() < room) return name;
    name += L'\0';
  }
}

inline std::wstring full_name(const Path& path) {
  return name_from([&](wchar_t* into, k32::Dword room) {
    return k32::full_path(path.c_str(), room, into, nullptr);
  });
}

/// The path as the system takes it at any length. The limit for a folder is the lowest, 248.
inline std::wstring native(const Path& path) {
  std::wstring name = full_name(path);
  if (name.size() < 248 || name.starts_with(LR"(\\?\)")) return name;
  return name.starts_with(LR"(\\)") ? LR"(\\?\UNC)" + name.substr(1) : LR"(\\?\)" + name;
}

inline Error attributes_of(const Path& path, k32::Attributes& found) {
  const std::wstring name = native(path);
  return error_unless(k32::attributes(name.c_str(), 0, &found) != 0);
}

inline bool has_attribute(const Path& path, k32::Dword flag) {
  k32::Attributes found{};
  return !attributes_of(path, found) && (found.flags & flag) != 0;
}

/// Others may read, write, rename and delete what we have open.
inline Error open(const Path& path, k32::Dword access, k32::Dword how, Descriptor& file) {
  const std::wstring name = native(path);
  const k32::Dword flags = how == k32::open_existing ? k32::backup_semantics : 0;
  const Handle handle = k32::open(name.c_str(), access, k32::share_all, nullptr, how, flags, 0);
  const Error error = error_unless(handle != -1);
  file = Descriptor(handle);
  return error;
}

inline Error look(const Path& path, Kind& kind) {
  kind = Kind::Other;
  if (full_name(path).starts_with(LR"(\\.\)")) return {};  // a device, such as NUL, or a pipe
  k32::Attributes found{};
  const Error error = attributes_of(path, found);
  if (error) kind = Kind::Absent;
  if (!error && (found.flags & k32::directory) == 0) kind = Kind::Regular;
  return error == std::errc::no_such_file_or_directory ? Error() : error;
}

inline Error make_absolute(Path& path) {
  path = full_name(path);
  return path.empty() ? error_of(k32::invalid_name) : Error();
}

inline Error resolve(Path& path) {
  if (const Error error = make_absolute(path)) return error;
  // "run 12:30" would name a hidden stream of the file "run 12".
  if (path.filename().native().find(L':') != std::wstring::npos) return error_of(k32::invalid_name);
  Descriptor file;
  if (!has_attribute(path, k32::reparse_point) || open(path, 0, k32::open_existing, file))
    return {};
  const std::wstring target = name_from(
      [&](wchar_t* into, k32::Dword room) { return k32::final_path(file.get(), into, room, 0); });
  if (!target.empty()) path = target;
  return {};
}

inline bool written_within(const Path& path, std::chrono::seconds age) {
  k32::Attributes found{};
  k32::Halves now{};
  k32::now(&now);
  return !attributes_of(path, found) &&
         (now.whole() - found.written.whole()) / 10'000'000 < age.count();
}

inline void remove_file(const Path& path) { k32::delete_file(native(path).c_str()); }

inline Error make_folders(const Path& folder) {
  const auto make = [name = native(folder), &folder] {
    const Error error = error_unless(k32::create_directory(name.c_str(), nullptr) != 0);
    return has_attribute(folder, k32::directory) ? Error() : error;
  };
  const Path full = full_name(folder);
  Error error = make();
  if (error != std::errc::no_such_file_or_directory || !full.has_relative_path()) return error;
  error = make_folders(full.parent_path());
  return error ? error : make();
}

inline Error list(const Path& folder, std::vector<Path>& names) {
  const std::wstring pattern = native(folder / "*");
  k32::FindData found{};
  const Handle search = k32::find_first(pattern.c_str(), &found);
  if (search == -1) {  // a drive's root may have no entry at all
    const int code = k32::last_error();
    return code == k32::file_not_found ? Error() : error_of(code);
  }
  const std::unique_ptr<const Handle, void (*)(const Handle*)> closer(
      &search, [](const Handle* open) { k32::find_close(*open); });
  do {
    const std::wstring_view name = found.name;
    if (name != L"." && name != L"..") names.emplace_back(name);
  } while (k32::find_next(search, &found) != 0);
  const int code = k32::last_error();
  return code == k32::no_more_files ? Error() : error_of(code);
}

/// Windows has no such call. `rename` flushes the file under its new name instead.
inline Error sync_names(const Path& /*folder*/) { return {}; }

inline Error free_bytes(const Path& folder, std::uint64_t& bytes) {
  const std::wstring name = native(folder / "");  // a share must end in a backslash
  return error_unless(k32::disk_space(name.c_str(), &bytes, nullptr, nullptr) != 0);
}

inline Error open_to_read(const Path& path, Descriptor& file, Index& size) {
  size = -1;
  if (Kind kind{}; !look(path, kind) && kind == Kind::Other) return {};
  if (const Error error = open(path, k32::generic_read, k32::open_existing, file)) return error;
  if (k32::file_type(file.get()) != k32::type_disk) return {};
  return error_unless(k32::file_size(file.get(), &size) != 0);
}

/// The new file takes its folder's permissions. One that is marked read-only cannot be replaced.
inline Error create_new(const Path& path, const Path& old, Descriptor& file) {
  if (has_attribute(old, k32::read_only)) return error_of(k32::access_denied);
  return open(path, k32::generic_write | k32::may_delete, k32::create_new, file);
}

/// Network drives may refuse much more at once.
inline k32::Dword one_call(Index size) {
  return static_cast<k32::Dword>(std::min<Index>(size, 1 << 24));
}

inline Error read_some(const Descriptor& file, Index offset, void* into, Index size, Index& moved) {
  k32::Overlapped at{{}, offset, 0};
  k32::Dword count = 0;
  const int succeeded = k32::read(file.get(), into, one_call(size), &count, &at);
  moved = count;
  return error_unless(succeeded != 0 || k32::last_error() == k32::handle_eof);
}

inline Error write_some(const Descriptor& file, Index offset, const void* from, Index size,
                        Index& moved) {
  k32::Overlapped at{{}, offset, 0};
  k32::Dword count = 0;
  const int succeeded = k32::write(file.get(), from, one_call(size), &count, &at);
  moved = count;
  return error_unless(succeeded != 0);
}

inline Error sync(const Descriptor& file) { return error_unless(k32::flush(file.get()) != 0); }

/// Closes the file once it has its name, since few programs can open what we have open to write.
inline Error rename(Descriptor& file, const Path& to, int call, k32::Dword flags) {
  const std::wstring name = native(to);
  const auto name_bytes = static_cast<k32::Dword>(name.size() * sizeof(wchar_t));
  const k32::RenameInfo head{flags, 0, name_bytes, {}};
  std::vector<char> request(sizeof head + name_bytes);
  std::memcpy(request.data(), &head, sizeof head);
  std::memcpy(&request[offsetof(k32::RenameInfo, name)], name.c_str(), name_bytes + 2);
  const auto bytes = static_cast<k32::Dword>(request.size());
  if (k32::set_information(file.get(), call, request.data(), bytes) == 0)
    return error_unless(false);
  const Descriptor renamed = std::move(file);
  return sync(renamed);
}

/// A file that is open can be replaced only with POSIX semantics, which NTFS has from Windows 10,
/// and only if its reader allows that, as ours do. Otherwise this waits some seconds for it to be
/// closed, as a virus scanner soon does. Moving it aside would leave the name empty for a moment.
inline Error replace(Descriptor& file, const Path& /*from*/, const Path& to) {
  const Error in_use = error_of(k32::sharing_violation);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  for (k32::Dword pause = 1;; pause = std::min<k32::Dword>(2 * pause, 50)) {
    const Error error = rename(file, to, k32::rename_info, k32::replace_if_exists);
    if (!file || (error != std::errc::permission_denied && error != in_use)) return error;
    const Error again =
        rename(file, to, k32::rename_info_ex, k32::replace_if_exists | k32::posix_semantics);
    if (!file) return again;
    if (std::chrono::steady_clock::now() > deadline) {
      Descriptor old;  // the system gives one error for an open file and for a forbidden one
      return open(to, k32::may_delete, k32::open_existing, old) == std::errc::permission_denied
                 ? error
                 : in_use;
    }
    k32::sleep(pause);
  }
}

inline Error claim(Descriptor& file, const Path& /*from*/, const Path& to) {
  return rename(file, to, k32::rename_info, 0);
}

inline Error open_to_lock(const Path& path, Descriptor& file) {
  return open(path, k32::generic_read | k32::generic_write, k32::open_always, file);
}

/// These belong to the open file, so they also part threads of one process.
inline Lock lock_byte(const Descriptor& file, Index offset, bool wait) {
  k32::Overlapped at{{}, offset, 0};
  const k32::Dword flags = k32::lock_exclusive | (wait ? 0 : k32::lock_at_once);
  if (k32::lock(file.get(), flags, 0, 1, 0, &at) != 0) return Lock::Taken;
  return k32::last_error() == k32::lock_violation ? Lock::Busy : Lock::Unsupported;
}

inline std::string machine_name() {
  wchar_t name[257] = {};
  k32::Dword room = 256;
  k32::computer_name(k32::physical_dns_name, name, &room);
  return text_of(Path(name));
}

inline Index installed_memory() {
  k32::MemoryStatus status{sizeof status, 0, 0, {}};
  return k32::memory_status(&status) != 0 ? status.installed : 0;
}

}  // namespace manynets::inline MANYNETS_ISA::detail::os

#endif
