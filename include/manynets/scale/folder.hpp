// A store's folder: its manifest, its chunks' files, and the locks that keep writers apart.
#pragma once

#include <manynets/core/float_mode.hpp>
#include <manynets/scale/manifest.hpp>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// A claim on one chunk, as a lock on one byte of the store's lock file. The system drops it when
/// the process dies. It only saves work from being done twice: chunks are replaced atomically, so
/// a file system without locks is still safe.
class Claim {
 public:
  /// Empty if another writer has the chunk and `wait` is false.
  static std::optional<Claim> take(const Path& path, Index chunk, bool wait) {
    Descriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (!file) fail_to("write", path);
    struct flock range{};
    range.l_type = F_WRLCK;
    range.l_whence = SEEK_SET;
    range.l_start = chunk;
    range.l_len = 1;
#ifdef F_OFD_SETLK  // these belong to the open file, so they also part threads of one process
    const int command = wait ? F_OFD_SETLKW : F_OFD_SETLK;
#else
    const int command = wait ? F_SETLKW : F_SETLK;
#endif
    while (::fcntl(file.get(), command, &range) != 0) {
      if (errno == EAGAIN || errno == EACCES) return std::nullopt;
      if (errno != EINTR) return Claim(Descriptor());
    }
    return Claim(std::move(file));
  }

  /// False on a file system without locks.
  bool exclusive() const { return static_cast<bool>(file_); }

 private:
  explicit Claim(Descriptor file) : file_(std::move(file)) {}
  Descriptor file_;
};

class Folder {
 public:
  /// Opens a store that exists.
  explicit Folder(Path path) : path_(std::move(path)) {
    const KeepFloatMode mode;  // libstdc++ joins paths with floating-point arithmetic
    if (!exists(path_)) fail(path_, "it is not a store: it has no manifest.json");
    manifest_ = Manifest::read(path_ / "manifest.json");
    fingerprint_ = manifest_.fingerprint();
  }

  static bool exists(const Path& path) { return present(path / "manifest.json"); }

  /// Opens the store of this job, and makes it first if need be.
  static Folder create(const Path& path, const Manifest& job) {
    if (!exists(path)) {
      std::error_code error;
      std::filesystem::create_directories(path, error);
      if (error) fail_to("make the folder", path, error.value());
      sync_folder(path / "..");
      job.create(path / "manifest.json");
    }
    Folder folder(path);
    folder.require_same(job.entries(), folder.manifest_.entries());
    return folder;
  }

  void require_same(const Metadata& here, const Metadata& there) const {
    const std::string list = differences(there, here);
    if (!list.empty()) fail<UsageError>(path_, "the store was made with other settings: ", list);
  }

  const Path& path() const { return path_; }
  const Manifest& manifest() const { return manifest_; }
  const std::string& fingerprint() const { return fingerprint_; }

  Path chunk_path(Index chunk) const {
    const KeepFloatMode mode;
    std::string number = std::to_string(chunk);
    if (number.size() < 6) number.insert(0, 6 - number.size(), '0');
    return path_ / ("chunk-" + number + ".safetensors");
  }

  bool has(Index chunk) const { return present(chunk_path(chunk)); }

  /// The chunks that have a file, in order.
  std::vector<Index> written() const {
    std::vector<Index> chunks;
    for (const auto& [chunk, path] : list(".safetensors")) {
      if (path == chunk_path(chunk)) chunks.push_back(chunk);
    }
    return chunks;
  }

  ModelReader open(Index chunk) const {
    const Path path = chunk_path(chunk);
    if (!has(chunk)) fail(path, "this chunk has not been trained yet");
    ModelReader file(path);
    if (file.entry("job") != fingerprint_) fail(path, "this chunk belongs to another job");
    if (file.ids() != manifest_.ids_of(chunk)) fail(path, "it holds the models of another chunk");
    return file;
  }

  std::optional<Claim> claim(Index chunk, bool wait) const {
    return Claim::take(path_ / "lock", chunk, wait);
  }

  /// Removes what killed writers left. A live writer holds its chunk's claim.
  void sweep() const {
    for (const auto& [chunk, path] : list(AtomicFile::suffix)) {
      const auto held = claim(chunk, false);
      if (held && held->exclusive()) ::unlink(path.c_str());
    }
  }

  /// Takes over a chunk of another store of the same job, unless this one has it intact.
  bool adopt(const Folder& other, Index chunk) const {
    const auto held = claim(chunk, true);
    try {
      if (has(chunk) && open(chunk).damaged_models().empty()) return false;
    } catch (const DamagedFile&) {  // NOLINT(bugprone-empty-catch): it is replaced below
    }
    const ModelReader source = other.open(chunk);
    source.require_intact(source.damaged_models());
    AtomicFile copy(chunk_path(chunk));
    constexpr Index block = Index{1} << 20;
    for (Index at = 0; at < source.file().size(); at += block) {
      const Index size = std::min(block, source.file().size() - at);
      copy.write(at, source.file().read_text(at, size).data(), size);
    }
    copy.commit();
    return true;
  }

 private:
  /// The files whose names start as a chunk's does and end in `suffix`.
  std::vector<std::pair<Index, Path>> list(std::string_view suffix) const {
    const KeepFloatMode mode;
    std::vector<std::pair<Index, Path>> found;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(path_, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename().string();
      Index chunk = 0;
      if (name.starts_with("chunk-") && name.ends_with(suffix) &&
          parse_integer(name.substr(6, name.find('.') - 6), chunk) && chunk >= 0 &&
          chunk < manifest_.chunks() && name.starts_with(chunk_path(chunk).filename().string())) {
        found.emplace_back(chunk, entry->path());
      }
    }
    if (error) fail_to("list", path_, error.value());
    std::ranges::sort(found);
    return found;
  }

  Path path_;
  Manifest manifest_;
  std::string fingerprint_;
};

}  // namespace detail

/// Copies into the store `into`, which is made if need be, every chunk of `from` that it lacks or
/// has damaged. Both must come from the same job. Returns the number of models copied.
inline Index merge_stores(const std::filesystem::path& from, const std::filesystem::path& into) {
  const detail::KeepFloatMode mode;
  const detail::Folder source(from);
  const auto target = detail::Folder::create(into, source.manifest());
  target.sweep();
  Index models = 0;
  for (const Index chunk : source.written()) {
    if (target.adopt(source, chunk)) models += source.manifest().size_of(chunk);
  }
  return models;
}

}  // namespace manynets::inline MANYNETS_ISA
