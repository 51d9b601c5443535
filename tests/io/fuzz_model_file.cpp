// Any bytes as a fleet, a checkpoint or a PyTorch model give a FileError or a usable result.
// The files in version_1/ and pytorch/ are the seeds.
#include "io/scratch.hpp"

#include <manynets/io.hpp>

namespace mn = manynets;
namespace md = mn::detail;

namespace {

constexpr int any = mn::Dynamic;
using Net = mn::Sequential<any, mn::Rnn<any>, mn::Dense<any>>;
using Mixed = mn::Sequential<any, mn::Lstm<any>, mn::Gru<any>, mn::Rnn<any>,
                             mn::Dense<any, mn::Tanh>, mn::Dense<any>>;

template <class Read>
void attempt(const Read& read) {
  try {
    read();
  } catch (const mn::FileError&) {  // NOLINT(bugprone-empty-catch): the right answer to bad bytes
  }
}

void read_every_way(const scratch::Folder& folder) {
  const auto path = folder / "file";
  attempt([&] {
    const auto fleet = mn::load<Net>(path);
    if (fleet.size() > 0) mn::load<Net>(path, fleet[fleet.size() - 1].id());
    mn::save(fleet, folder / "again");
  });
  attempt([&] {
    mn::Fleet<Net> fleet(2, mn::Widths{2, 3, 1});
    mn::Trainer trainer(fleet, mn::Mse{}, mn::Adam{});
    mn::load_checkpoint(trainer, path);
    if (*mn::to_string(trainer.outcome(1).status) == '\0') std::abort();
    mn::save_checkpoint(trainer, folder / "again");
  });
  attempt([&] { mn::import_model<Net>(path); });
  attempt([&] { mn::import_model<Mixed, double>(path); });
}

/// Gives the file right checksums, which a mutation would hardly ever have.
void seal(const scratch::Path& path, const std::string& bytes) {
  const md::SafetensorsReader file(path);
  const md::TensorInfo& list = file.tensor("ids");
  std::vector<std::uint64_t> ids(md::to_size(list.bytes() / 8));
  file.file().read(list.offset, ids.data(), 8 * std::ssize(ids));
  md::ConstColumns columns;
  for (const auto& [name, info] : file.tensors()) {
    if (name == "ids" || name == "checksums") continue;
    if (info.shape.empty() || info.shape[0] != std::ssize(ids)) continue;
    columns[name] = {
        info.dtype, {info.shape.begin() + 1, info.shape.end()}, bytes.data() + info.offset};
  }
  md::ModelWriter sealed(path, file.metadata(), columns, ids);
  sealed.write(0, std::ssize(ids), columns);
  sealed.commit();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const scratch::Folder folder;
  const std::string bytes(data, data + size);
  scratch::write(folder / "file", bytes);
  attempt([&] {
    const md::SafetensorsReader container(folder / "file");  // every reader starts with this
    read_every_way(folder);
    seal(folder / "file", bytes);
    read_every_way(folder);
  });
  return 0;
}
