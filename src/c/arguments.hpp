// Checks on what a C caller hands over.
#pragma once

#include <manynets.h>

#include <cstring>
#include <filesystem>
#include <manynets/core/count.hpp>
#include <manynets/core/extent.hpp>
#include <span>

// These differ by instruction set, as the errors that they throw do.
namespace capi::inline MANYNETS_ISA {

namespace mn = manynets;
using mn::Index;
using mn::detail::refuse, mn::detail::require, mn::detail::text, mn::detail::to_size;

template <class X>
X& given(X* pointer, std::string_view name) {
  if (pointer == nullptr) refuse(name, "null", "must be given");
  if (reinterpret_cast<std::uintptr_t>(pointer) % alignof(X) != 0) {
    refuse(name, "misaligned", "must be at a multiple of ", alignof(X), " bytes");
  }
  return *pointer;
}

inline std::string_view given_text(const char* words, const char* name) {
  return &given(words, name);
}

inline std::filesystem::path given_path(const char* path, const char* name = "path") {
  const std::string_view bytes = given_text(path, name);
  require(!bytes.empty(), name, "empty", "must be given");
  try {
    return std::u8string(bytes.begin(), bytes.end());
  } catch (const std::filesystem::filesystem_error&) {  // as under Windows, which converts it
    refuse(name, "not UTF-8", "must be");
  }
}

template <class X>
std::span<X> given_list(X* items, std::int64_t count, std::string_view name) {
  if (count < 0 || count > mn::Count::largest) {  // spares the making of the text
    mn::Count(count).checked(text("the length of ", name));
  }
  return {count == 0 ? nullptr : &given(items, name), to_size(count)};
}

/// The bytes of a growing struct that its caller knows of.
template <class Struct>
std::size_t known_bytes(const Struct& own, const char* name) {
  constexpr std::int64_t most = sizeof(Struct), field = sizeof(void*);
  if (own.size < 8 || own.size > most || own.size % field != 0) {
    refuse(text("the size in ", name), own.size, "this library takes up to ", most,
           ": start from its MN_..._INIT, with a header that is no newer than the library");
  }
  return to_size(own.size);
}

/// `defaults`, but for the fields that the caller's struct has.
template <class Struct>
Struct completed(const Struct* own, Struct defaults, const char* name = "options") {
  if (own != nullptr) std::memcpy(&defaults, own, known_bytes(*own, name));
  return defaults;
}

/// Fills the fields that the caller's struct has.
template <class Struct>
void deliver(Struct whole, Struct* own) {
  const std::size_t bytes = known_bytes(given(own, "info"), "info");
  whole.size = own->size;
  std::memcpy(own, &whole, bytes);
}

inline void require_positions(std::int64_t first, std::int64_t count, Index size) {
  mn::Count(first).checked("the first position", 0, size);
  mn::Count(count).checked("the number of positions", 0, size - first);
}

template <class Enum>
Enum given_choice(std::int64_t value, const char* name, Index last) {
  return static_cast<Enum>(mn::Count(value).checked(name, 0, last));
}

inline std::int64_t given_type(std::int64_t type, std::string_view name) {
  require(type == MN_FLOAT || type == MN_DOUBLE, name, type, "must be MN_FLOAT or MN_DOUBLE");
  return type;
}

inline const char* type_name(std::int64_t type) { return type == MN_FLOAT ? "float" : "double"; }

/// A matrix whose every element has an address.
inline const mn_matrix& given_matrix(const mn_matrix* matrix, const char* name) {
  const mn_matrix& m = given(matrix, name);
  const auto fits = [](std::int64_t size, std::int64_t each) {
    const Index most = mn::Count::largest / std::max<std::int64_t>(size, 1);
    return size >= 0 && size <= mn::Count::largest &&
           (size <= 1 || (each >= -most && each <= most));
  };
  if (m.type != MN_FLOAT && m.type != MN_DOUBLE) given_type(m.type, text("the type of ", name));
  if (!fits(m.rows, m.columns) || !fits(m.rows, m.row_stride) ||
      !fits(m.columns, m.column_stride)) {
    refuse(text("the shape of ", name), text(m.rows, " by ", m.columns),
           "sizes must be at least 0, and with their strides must fit in memory: at most ",
           mn::Count::largest, " numbers");
  }
  if (m.rows == 0 || m.columns == 0) return m;
  const auto address = reinterpret_cast<std::uintptr_t>(m.data);
  if (address == 0 || address % to_size(m.type) != 0) {
    refuse(text("the data of ", name), address == 0 ? "null" : "misaligned",
           "must be the address of a ", type_name(m.type));
  }
  return m;
}

inline const mn_matrix& given_matrix(const mn_matrix* matrix, const char* name, Index rows,
                                     Index columns) {
  const mn_matrix& m = given_matrix(matrix, name);
  if (m.rows != rows || m.columns != columns) {
    refuse(text("the shape of ", name), text(m.rows, " by ", m.columns), "must be ", rows, " by ",
           columns);
  }
  return m;
}

}  // namespace capi::inline MANYNETS_ISA
