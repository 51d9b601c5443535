// Compiles only if our declarations agree with <windows.h>, and our headers work beside it.
#if defined(WINDOWS_FIRST)
#include <windows.h>
#endif

#include <manynets/io.hpp>
#include <manynets/manynets.hpp>
#include <manynets/scale.hpp>

#if !defined(WINDOWS_FIRST) && (defined(near) || defined(ERROR) || defined(CreateFile))
#error "our headers bring Windows's macros into users' code"
#endif

#include <windows.h>

namespace k = manynets::detail::kernel32;

static_assert(k::generic_read == GENERIC_READ && k::generic_write == GENERIC_WRITE &&
              k::may_delete == DELETE && k::backup_semantics == FILE_FLAG_BACKUP_SEMANTICS);
static_assert(k::share_all == (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE));
static_assert(k::create_new == CREATE_NEW && k::open_existing == OPEN_EXISTING &&
              k::open_always == OPEN_ALWAYS);
static_assert(k::read_only == FILE_ATTRIBUTE_READONLY && k::directory == FILE_ATTRIBUTE_DIRECTORY &&
              k::reparse_point == FILE_ATTRIBUTE_REPARSE_POINT && k::type_disk == FILE_TYPE_DISK);
static_assert(k::lock_at_once == LOCKFILE_FAIL_IMMEDIATELY &&
              k::lock_exclusive == LOCKFILE_EXCLUSIVE_LOCK);
static_assert(k::replace_if_exists == FILE_RENAME_FLAG_REPLACE_IF_EXISTS &&
              k::posix_semantics == FILE_RENAME_FLAG_POSIX_SEMANTICS);
// MinGW-w64 10 hides FileRenameInfoEx behind a wrong test of the version.
static_assert(k::rename_info == FileRenameInfo &&
              k::rename_info_ex == FileIdExtdDirectoryRestartInfo + 2);
static_assert(k::utf8 == CP_UTF8 && k::physical_dns_name == ComputerNamePhysicalDnsFullyQualified);
static_assert(k::plain_system_message ==
              (FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
               FORMAT_MESSAGE_MAX_WIDTH_MASK));

static_assert(k::file_not_found == ERROR_FILE_NOT_FOUND &&
              k::path_not_found == ERROR_PATH_NOT_FOUND &&
              k::access_denied == ERROR_ACCESS_DENIED && k::no_more_files == ERROR_NO_MORE_FILES &&
              k::write_protect == ERROR_WRITE_PROTECT &&
              k::sharing_violation == ERROR_SHARING_VIOLATION &&
              k::lock_violation == ERROR_LOCK_VIOLATION && k::handle_eof == ERROR_HANDLE_EOF &&
              k::handle_disk_full == ERROR_HANDLE_DISK_FULL &&
              k::file_exists == ERROR_FILE_EXISTS && k::disk_full == ERROR_DISK_FULL &&
              k::invalid_name == ERROR_INVALID_NAME && k::already_exists == ERROR_ALREADY_EXISTS);

#define SAME(Ours, ours, Theirs, theirs) \
  static_assert(sizeof(Ours) == sizeof(Theirs) && offsetof(Ours, ours) == offsetof(Theirs, theirs))

SAME(k::Halves, high, FILETIME, dwHighDateTime);
SAME(k::Overlapped, offset, OVERLAPPED, Offset);
SAME(k::Overlapped, event, OVERLAPPED, hEvent);
SAME(k::Attributes, written, WIN32_FILE_ATTRIBUTE_DATA, ftLastWriteTime);
SAME(k::FindData, name, WIN32_FIND_DATAW, cFileName);
SAME(k::RenameInfo, root, FILE_RENAME_INFO, RootDirectory);
SAME(k::RenameInfo, name_bytes, FILE_RENAME_INFO, FileNameLength);
SAME(k::RenameInfo, name, FILE_RENAME_INFO, FileName);
SAME(k::MemoryStatus, installed, MEMORYSTATUSEX, ullTotalPhys);
