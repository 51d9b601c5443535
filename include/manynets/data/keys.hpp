// A key names a model as its user does, such as a product's code.
#pragma once

#include <manynets/core/config.hpp>

#include <cstdint>
#include <string_view>

namespace manynets::inline MANYNETS_ISA {

/// The id of the model with this key: the 64-bit FNV-1a hash of its bytes. It decides results, so
/// it never changes.
constexpr std::uint64_t key_id(std::string_view key) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : key) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

}  // namespace manynets::inline MANYNETS_ISA
