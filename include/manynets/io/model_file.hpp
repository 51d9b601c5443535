// A safetensors file with one row per model in every tensor, and a checksum per model.
//
// The metadata's checksum covers the header and the ids. A model's checksum covers its id and its
// row of every other tensor, so one model is read and verified without the rest.
#pragma once

#include <manynets/io/checksum.hpp>
#include <manynets/io/safetensors.hpp>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// Readers take all versions up to the newest. A file has the lowest one whose readers would not
/// pass over something that matters: 2 for masks, 3 for failed models, the order of quantiles and
/// the steps of frozen layers, 4 for value functions, 5 for keys, and 6 for embedding and periodic
/// layers.
inline constexpr int first_version = 1, third_version = 3, sixth_version = 6, file_version = 6;
inline constexpr const char *input_mask = "input_mask", *ranks_tensor = "output_ranks",
                            *idle_tensor = "idle_steps", *forms_tensor = "value_forms",
                            *keys_tensor = "keys", *encoders_entry = "encoders";

inline void check_version(const Path& path, const std::string& digits) {
  int version = 0;
  if (!parse_integer(digits, version) || version < 1) {
    damaged(path, "its version is \"", excerpt(digits), '"');
  }
  if (version > file_version) {
    fail(path, "the file has version ", version, ", and this manynets reads up to ", file_version,
         ": use a newer manynets");
  }
}

/// The checksum of every entry but the one that holds it.
inline std::uint32_t checksum_of(const Metadata& metadata) {
  std::uint32_t crc = 0;
  for (const auto& [key, value] : metadata) {
    if (key != "checksum") crc = crc32_of(crc32_of(crc, key), value);
  }
  return crc;
}

inline std::uint32_t checksum_of(const Metadata& metadata, const Tensors& tensors) {
  std::uint32_t crc = checksum_of(metadata);
  for (const auto& [name, info] : tensors) crc = crc32_of(crc32_of(crc, name), info.describe());
  return crc;
}

/// Borrowed memory that holds one row for each of some models.
template <class Void>
struct BasicColumn {
  std::string dtype;
  std::vector<Index> row_shape;  ///< empty for one number a model
  Void* data = nullptr;

  TensorInfo info(Index models) const {
    TensorInfo whole{dtype, {models}};
    whole.shape.insert(whole.shape.end(), row_shape.begin(), row_shape.end());
    return whole;
  }
};

using ConstColumns = std::map<std::string, BasicColumn<const void>>;
using WritableColumns = std::map<std::string, BasicColumn<void>>;

template <class T>
auto column(T* data, std::vector<Index> row_shape = {}) {
  using Void = std::conditional_t<std::is_const_v<T>, const void, void>;
  return BasicColumn<Void>{dtype_of<std::remove_const_t<T>>(), std::move(row_shape), data};
}

/// The running checksums of consecutive models.
class RowChecksums {
 public:
  explicit RowChecksums(std::span<const std::uint64_t> ids) : values(ids.size()) {
    add(ids.data(), 8);
  }

  void add(const void* rows, Index row_bytes) {
    const auto* row = static_cast<const char*>(rows);
    for (std::uint32_t& crc : values) {
      crc = crc32_of(crc, row, row_bytes);
      row += row_bytes;
    }
  }

  std::vector<std::uint32_t> values;
};

inline std::uint32_t header_checksum(const Metadata& metadata, const Tensors& tensors,
                                     std::span<const std::uint64_t> ids) {
  return crc32_of(checksum_of(metadata, tensors), ids.data(), 8 * std::ssize(ids));
}

template <class T>
std::span<const T> slice(const std::vector<T>& all, Index first, Index count) {
  return {all.data() + first, static_cast<std::size_t>(count)};
}

class ModelReader : public SafetensorsReader {
 public:
  explicit ModelReader(const Path& path) : SafetensorsReader(path) {
    if (!metadata().contains("checksum") && entry("format") != "manynets") {
      fail(path, "it is not a fleet that manynets saved; a PyTorch file needs import_model");
    }
    if (entry("format") == "pt") fail(path, "it is an exported model, which needs import_model");
    check_version(path, entry("version"));

    const auto ids = tensors().find("ids");
    if (ids == tensors().end() || ids->second.dtype != "U64" || ids->second.shape.size() != 1) {
      damaged(path, "it has no list of ids");
    }
    ids_.resize(static_cast<std::size_t>(ids->second.shape[0]));
    file().read(ids->second.offset, ids_.data(), 8 * size());
    if (entry("checksum") != std::to_string(header_checksum(metadata(), tensors(), ids_))) {
      damaged(path, "its header and ids do not match their checksum");
    }
    checksums_offset_ = tensor("checksums", {"U32", {size()}}).offset;
    for (const auto& [name, info] : tensors()) {
      if (info.shape.empty() || info.shape[0] != size()) {
        damaged(path, "tensor ", excerpt(name), " does not have a row for each model");
      }
      if (size() > 0) row_bytes_ += info.bytes(1);
    }
  }

  Index size() const { return std::ssize(ids_); }
  const std::vector<std::uint64_t>& ids() const { return ids_; }

  /// The place of the first model with this id.
  Index position(std::uint64_t id) const {
    const auto found = std::ranges::find(ids_, id);
    if (found == ids_.end()) fail(path(), "it holds no model with id ", id);
    return found - ids_.begin();
  }

  /// Fills `wanted` with `count` models, and verifies them.
  void read(Index first, Index count, const WritableColumns& wanted) const {
    require_intact(read_unverified(first, count, wanted));
  }

  /// The same, but it returns the places of the damaged ones.
  std::vector<Index> read_unverified(Index first, Index count,
                                     const WritableColumns& wanted) const {
    for (const auto& [name, target] : wanted) tensor(name, target.info(size()));
    const auto keep = [&](const std::string& name, Index at, Index rows, const char* bytes) {
      const auto target = wanted.find(name);
      if (target == wanted.end()) return;
      const Index row = tensor(name).bytes(1);
      std::copy_n(bytes, rows * row, static_cast<char*>(target->second.data) + (at - first) * row);
    };
    return scan(first, count, keep);
  }

  /// The type and shape of each tensor but the ids and checksums, with no data.
  ConstColumns columns() const {
    ConstColumns all;
    for (const auto& [name, info] : tensors()) {
      if (name == "ids" || name == "checksums") continue;
      all[name] = {info.dtype, {info.shape.begin() + 1, info.shape.end()}};
    }
    return all;
  }

  /// The places of the models that fail their checksums.
  std::vector<Index> damaged_models() const {
    return scan(0, size(), [](const std::string&, Index, Index, const char*) {});
  }

  void require_intact(const std::vector<Index>& bad) const {
    if (bad.empty()) return;
    damaged(path(), "model ", ids_[static_cast<std::size_t>(bad[0])],
            " does not match its checksum",
            bad.size() > 1 ? text(", nor do ", bad.size() - 1, " more") : "");
  }

  /// The models in about a megabyte.
  Index block_rows() const {
    return std::max<Index>(1, (Index{1} << 20) / std::max<Index>(row_bytes_, 1));
  }

  /// Calls `use(name, first row, rows, bytes)` on every tensor but the ids and checksums, about a
  /// megabyte at a time, and returns the places of the damaged models.
  template <class Use>
  std::vector<Index> scan(Index first, Index count, const Use& use) const {
    const Index block = block_rows();
    std::vector<Index> bad;
    std::vector<char> buffer(static_cast<std::size_t>(std::min(block, count) * row_bytes_));
    for (Index at = first; at < first + count; at += block) {
      const Index rows = std::min(block, first + count - at);
      RowChecksums found(slice(ids_, at, rows));
      for (const auto& [name, info] : tensors()) {
        if (name == "ids" || name == "checksums") continue;
        file().read(info.offset + at * info.bytes(1), buffer.data(), rows * info.bytes(1));
        found.add(buffer.data(), info.bytes(1));
        use(name, at, rows, buffer.data());
      }
      std::vector<std::uint32_t> stored(found.values.size());
      file().read(checksums_offset_ + 4 * at, stored.data(), 4 * rows);
      for (std::size_t k = 0; k < stored.size(); ++k) {
        if (stored[k] != found.values[k]) bad.push_back(at + static_cast<Index>(k));
      }
    }
    return bad;
  }

 private:
  std::vector<std::uint64_t> ids_;
  Index checksums_offset_ = 0;
  Index row_bytes_ = 0;
};

/// Takes the models in any order and in any number of pieces.
class ModelWriter {
 public:
  /// Only the types and shapes of `columns` are used here. They may call for a later `version`.
  ModelWriter(const Path& path, const Metadata& metadata, const ConstColumns& columns,
              std::vector<std::uint64_t> ids, int version = first_version)
      : ids_(std::move(ids)), file_(path, sealed(metadata, columns, version), tensors_of(columns)) {
    file_.write("ids", ids_.data());
  }

  /// Writes `count` models of `columns`, from its row `from`, at the place `first`. A tensor that
  /// `columns` lacks gets zeros.
  void write(Index first, Index count, const ConstColumns& columns, Index from = 0) {
    RowChecksums checksums(slice(ids_, first, count));
    std::vector<char> zeros;
    for (const auto& [name, info] : file_.tensors()) {
      if (name == "ids" || name == "checksums") continue;
      const Index row = info.bytes(1);
      const auto source = columns.find(name);
      if (source == columns.end()) zeros.resize(static_cast<std::size_t>(count * row));
      const char* rows = source == columns.end()
                             ? zeros.data()
                             : static_cast<const char*>(source->second.data) + from * row;
      checksums.add(rows, row);
      file_.write_rows(name, first, count, rows);
    }
    file_.write_rows("checksums", first, count, checksums.values.data());
  }

  /// Copies `count` models from another file's place `from` to the place `first`, which must be for
  /// the same ids. A damaged one gets a checksum that shows it to be so.
  void copy(const ModelReader& other, Index from, Index count, Index first) {
    const Index block = other.block_rows();
    for (Index done = 0; done < count; done += block) {
      const Index rows = std::min(block, count - done);
      ConstColumns columns = other.columns();
      WritableColumns wanted;
      std::map<std::string, std::vector<char>> bytes;
      for (auto& [name, own] : columns) {
        const TensorInfo& info = file_.tensors().at(name);
        bytes[name].resize(static_cast<std::size_t>(rows * info.bytes(1)));
        own.data = bytes[name].data();
        wanted[name] = {info.dtype, {info.shape.begin() + 1, info.shape.end()}, bytes[name].data()};
      }
      const std::vector<Index> bad = other.read_unverified(from + done, rows, wanted);
      write(first + done, rows, columns);
      const std::uint32_t wrong = 0;
      for (const Index place : bad) file_.write_rows("checksums", first + place - from, 1, &wrong);
    }
  }

  void commit() { file_.commit(); }

 private:
  Tensors tensors_of(const ConstColumns& columns) const {
    const Index models = std::ssize(ids_);
    Tensors tensors{{"ids", {"U64", {models}}}, {"checksums", {"U32", {models}}}};
    for (const auto& [name, source] : columns) tensors[name] = source.info(models);
    return tensors;
  }

  Metadata sealed(Metadata metadata, const ConstColumns& columns, int version) const {
    if (columns.contains(input_mask)) version = std::max(version, 2);
    if (columns.contains(ranks_tensor) || columns.contains(idle_tensor)) version = third_version;
    if (columns.contains(forms_tensor)) version = 4;
    if (columns.contains(keys_tensor)) version = 5;
    if (metadata.contains(encoders_entry)) version = sixth_version;
    metadata["format"] = "manynets";
    metadata["version"] = std::to_string(version);
    metadata["checksum"] = std::to_string(header_checksum(metadata, tensors_of(columns), ids_));
    return metadata;
  }

  std::vector<std::uint64_t> ids_;
  SafetensorsWriter file_;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
