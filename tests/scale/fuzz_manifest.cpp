// Any bytes as a store's manifest give a FileError, or a job that survives being written again.
#include "io/scratch.hpp"

#include <manynets/scale/folder.hpp>

namespace md = manynets::detail;

namespace {

void open(const scratch::Folder& folder, const std::string& bytes) {
  const auto path = folder / "manifest.json";
  scratch::write(path, bytes);
  md::Manifest job;
  try {
    job = md::Folder(folder.path()).manifest();
  } catch (const manynets::FileError&) {
    return;
  }
  if (job.models > 0) {
    const auto last = job.chunks() - 1;
    if (job.position(job.ids_of(last).back()) != job.models - 1) std::abort();
  }
  std::filesystem::remove(path);
  job.create(path);
  if (!md::differences(md::Manifest::read(path).entries(), job.entries()).empty()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const scratch::Folder folder;
  const std::string bytes(data, data + size);
  open(folder, bytes);

  // Again with a right checksum, which a mutation would hardly ever have.
  md::Json whole = md::Json::parse(bytes, nullptr, false);
  if (!whole.contains("job")) return 0;
  try {
    const md::Metadata entries = md::read_strings("", whole["job"], "");
    const md::Json sealed = {{"format", "manynets store"},
                             {"version", 1},
                             {"checksum", std::to_string(md::checksum_of(entries))},
                             {"job", entries}};
    open(folder, sealed.dump());
  } catch (const md::DamagedFile&) {  // NOLINT(bugprone-empty-catch): not an object of strings
  }
  return 0;
}
