// The safetensors container: an 8-byte length, a JSON header, and the tensors' bytes.
#pragma once

#include <manynets/io/json.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

/// The name of T in a header.
template <class T>
  requires std::is_arithmetic_v<T>
std::string dtype_of() {
  const char* kind = std::is_floating_point_v<T> ? "F" : std::is_signed_v<T> ? "I" : "U";
  return kind + std::to_string(8 * sizeof(T));
}

/// The bytes in one element, or 0 for an unknown type.
inline Index dtype_bytes(std::string_view dtype) {
  constexpr std::array<std::pair<std::string_view, Index>, 13> known{{{"F64", 8},
                                                                      {"I64", 8},
                                                                      {"U64", 8},
                                                                      {"F32", 4},
                                                                      {"I32", 4},
                                                                      {"U32", 4},
                                                                      {"F16", 2},
                                                                      {"BF16", 2},
                                                                      {"I16", 2},
                                                                      {"U16", 2},
                                                                      {"I8", 1},
                                                                      {"U8", 1},
                                                                      {"BOOL", 1}}};
  for (const auto& [name, bytes] : known) {
    if (name == dtype) return bytes;
  }
  return 0;
}

struct TensorInfo {
  std::string dtype;
  std::vector<Index> shape;
  Index offset = 0;  ///< of its first byte in the file

  /// The bytes of one index along the dimensions before `from`.
  Index bytes(std::size_t from = 0) const {
    Index product = dtype_bytes(dtype);
    for (std::size_t d = from; d < shape.size(); ++d) product *= shape[d];
    return product;
  }

  /// As "F32[3,4]".
  std::string describe() const { return dtype + Json(shape).dump(); }
};

using Tensors = std::map<std::string, TensorInfo>;

/// A 16-bit float's value: a sign, 5 bits of exponent and 10 of fraction.
inline float from_half(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31, fraction = bits & 1023;
  const float size = exponent == 31
                         ? (fraction == 0 ? HUGE_VALF : NAN)
                         : std::ldexp(static_cast<float>(fraction + (exponent > 0 ? 1024 : 0)),
                                      std::max(exponent, 1) - 25);
  return bits >> 15 ? -size : size;
}

/// The same for the upper half of a float.
inline float from_bfloat(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

/// A file whose header has been checked: its tensors tile the rest of the file exactly, so no size
/// in `tensors()` asks for more memory than the file has bytes.
class SafetensorsReader {
 public:
  /// Parsed JSON takes many times its size, and our headers have a few kilobytes.
  static constexpr Index header_limit = Index{64} << 20;

  explicit SafetensorsReader(const Path& path) : file_(path) {
    std::uint64_t length = 0;
    if (file_.size() < 8) truncated(8);
    file_.read(0, &length, 8);
    if (length > std::uint64_t{header_limit}) {
      fail<DamagedFile>(path,
                        length > 100'000'000 ? "it is damaged or not a safetensors file: " : "",
                        "its header claims ", length, " bytes, and the limit is ", header_limit);
    }
    const Index start = 8 + static_cast<Index>(length);
    if (file_.size() < start) truncated(start);

    const Json header = read_object(path, file_.read_text(8, start - 8), "its header");
    const auto metadata = header.find("__metadata__");
    if (metadata != header.end() && !metadata->is_null()) {
      metadata_ = read_strings(path, *metadata, "the metadata");
    }
    for (auto entry = header.begin(); entry != header.end(); ++entry) {
      if (entry == metadata) continue;
      tensors_[entry.key()] = read_info("tensor " + excerpt(entry.key()), *entry, start);
    }
    check_tiling(start);
  }

  const Path& path() const { return file_.path(); }
  const InputFile& file() const { return file_; }
  const Metadata& metadata() const { return metadata_; }
  const Tensors& tensors() const { return tensors_; }

  /// The metadata's entry, or an empty text.
  std::string entry(const std::string& key) const {
    const auto found = metadata_.find(key);
    return found == metadata_.end() ? "" : found->second;
  }

  const TensorInfo& tensor(const std::string& name) const {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) fail(path(), "it has no tensor ", name);
    return found->second;
  }

  /// The tensor, which must have the type and shape of `wanted`.
  const TensorInfo& tensor(const std::string& name, const TensorInfo& wanted) const {
    const TensorInfo& found = tensor(name);
    if (found.dtype != wanted.dtype || found.shape != wanted.shape) {
      fail(path(), "tensor ", name, " is ", excerpt(found.describe()), ", but must be ",
           wanted.describe());
    }
    return found;
  }

  /// Elements `first` to `first + count` of a floating-point tensor, converted to T.
  template <class T>
  void read_reals(const std::string& name, Index first, Index count, T* into) const {
    const TensorInfo& info = tensor(name);
    const auto read_as = [&]<class Stored>(Stored, const auto& value_of) {
      constexpr Index size = sizeof(Stored);
      std::vector<Stored> stored(static_cast<std::size_t>(count));
      file_.read(info.offset + first * size, stored.data(), count * size);
      std::ranges::transform(stored, into, [&](Stored x) { return static_cast<T>(value_of(x)); });
    };
    if (info.dtype == "F32") return read_as(float{}, std::identity{});
    if (info.dtype == "F64") return read_as(double{}, std::identity{});
    if (info.dtype == "F16") return read_as(std::uint16_t{}, from_half);
    if (info.dtype == "BF16") return read_as(std::uint16_t{}, from_bfloat);
    fail(path(), "tensor ", name, " is ", info.dtype, ", but must be F32, F64, F16 or BF16");
  }

 private:
  [[noreturn]] void truncated(Index needed) const {
    fail<DamagedFile>(path(), "the file is truncated: it has ", file_.size(),
                      " bytes and needs at least ", needed);
  }

  TensorInfo read_info(const std::string& what, const Json& entry, Index start) const {
    for (const char* field : {"dtype", "shape", "data_offsets"}) {
      if (!entry.contains(field)) damaged(path(), what, " has no ", field);
    }
    const Json& dtype = entry["dtype"];
    TensorInfo info{dtype.is_string() ? dtype.get<std::string>() : "",
                    read_sizes(path(), entry["shape"], "the shape of " + what)};
    Index bound = dtype_bytes(info.dtype);
    if (bound == 0) {  // the format has more types, but no file of ours has one
      const std::string fault =
          text(what, " has the type \"", excerpt(info.dtype), "\", which manynets does not read");
      if (!dtype.is_string() || this->entry("format") == "manynets") damaged(path(), fault);
      fail(path(), fault, ". Save a copy in F32");
    }
    // Zeros are passed over, so that no part of the product can overflow either.
    for (const Index extent : info.shape) {
      if (__builtin_mul_overflow(bound, std::max<Index>(extent, 1), &bound)) {
        damaged(path(), "the shape of ", what, " is too large: it needs 2^63 bytes or more");
      }
    }
    const auto range = read_sizes(path(), entry["data_offsets"], "the place of " + what);
    Index end = 0;
    if (range.size() != 2 || range[1] - range[0] != info.bytes() ||
        __builtin_add_overflow(start, range[1], &end)) {
      damaged(path(), "the place of ", what, " does not match its shape");
    }
    info.offset = start + range[0];
    return info;
  }

  void check_tiling(Index end) const {
    std::vector<std::pair<Index, Index>> places;
    places.reserve(tensors_.size());
    for (const auto& [name, info] : tensors_) places.emplace_back(info.offset, info.bytes());
    std::ranges::sort(places);
    for (const auto& [offset, bytes] : places) {
      if (offset != end) damaged(path(), "its tensors overlap or leave a gap at byte ", end);
      end += bytes;
    }
    if (end > file_.size()) truncated(end);
    if (end < file_.size()) damaged(path(), file_.size() - end, " bytes follow the last tensor");
  }

  InputFile file_;
  Metadata metadata_;
  Tensors tensors_;
};

/// Writes the header at once, and the tensors in any order. Equal contents give equal bytes.
class SafetensorsWriter {
 public:
  SafetensorsWriter(const Path& path, const Metadata& metadata, Tensors tensors)
      : file_(path), tensors_(std::move(tensors)) {
    Json header = {{"__metadata__", metadata}};
    Index end = 0;
    for (const Index element : {8, 4, 2, 1}) {  // widest first, which aligns every tensor
      for (auto& [name, info] : tensors_) {
        if (dtype_bytes(info.dtype) != element) continue;
        info.offset = std::exchange(end, end + info.bytes());
        header[name] = {
            {"dtype", info.dtype}, {"shape", info.shape}, {"data_offsets", {info.offset, end}}};
      }
    }
    std::string source = header.dump();
    source.resize((source.size() + 7) / 8 * 8, ' ');
    const std::int64_t length = std::ssize(source);
    require(length <= SafetensorsReader::header_limit, "the size of the file's header", length,
            "must be at most ", SafetensorsReader::header_limit, " bytes");
    file_.write(0, &length, 8);
    file_.write(8, source.data(), length);
    for (auto& [name, info] : tensors_) info.offset += 8 + length;
  }

  const Tensors& tensors() const { return tensors_; }

  void write(const std::string& name, const void* data) {
    const TensorInfo& info = tensors_.at(name);
    file_.write(info.offset, data, info.bytes());
  }

  /// Writes `count` indices of the first dimension.
  void write_rows(const std::string& name, Index first, Index count, const void* data) {
    const TensorInfo& info = tensors_.at(name);
    file_.write(info.offset + first * info.bytes(1), data, count * info.bytes(1));
  }

  void commit() { file_.commit(); }

 private:
  AtomicFile file_;
  Tensors tensors_;
};

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
