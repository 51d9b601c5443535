// CRC-32 as zlib defines it, so that any language can check our files.
#pragma once

#include <manynets/core/config.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace manynets::inline MANYNETS_ISA {
namespace detail {

static_assert(std::endian::native == std::endian::little,
              "manynets reads and writes files on little-endian machines only");

/// Entry [n][b] is the remainder of the byte b followed by n zero bytes.
inline constexpr auto crc_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 16> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) {
        remainder = (remainder >> 1) ^ ((remainder & 1) != 0 ? 0xEDB88320U : 0);
      }
      table[byte] = remainder;
    }
  }
  return tables;
}();

/// Continues the checksum `crc`, which starts at 0, over `size` more bytes.
inline std::uint32_t crc32_of(std::uint32_t crc, const void* data, Index size) {
  const auto* bytes = static_cast<const unsigned char*>(data);
  crc = ~crc;
  for (; size >= 16; size -= 16, bytes += 16) {
    std::uint32_t next = 0;
    MANYNETS_UNROLL
    for (std::size_t i = 0; i < 16; ++i) {
      const std::size_t at = 15 - i;  // the bytes that do not wait for `crc` come first
      next ^= crc_tables[i][(bytes[at] ^ (at < 4 ? crc >> (8 * at) : 0)) & 0xFF];
    }
    crc = next;
  }
  for (; size > 0; --size) crc = (crc >> 8) ^ crc_tables[0][(crc ^ *bytes++) & 0xFF];
  return ~crc;
}

/// The same over a text and a closing zero byte, which keeps neighbouring texts apart.
inline std::uint32_t crc32_of(std::uint32_t crc, std::string_view text) {
  return crc32_of(crc32_of(crc, text.data(), std::ssize(text)), "", 1);
}

}  // namespace detail
}  // namespace manynets::inline MANYNETS_ISA
