#include "io/codecs/lzw.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>

namespace scanstain {
namespace {

constexpr uint32_t kClear = 256, kEndCode = 257, kFirstFree = 258, kCodes = 4096;
constexpr size_t kCopiedBytes = 16;

/// So that a single byte is copied like any other string.
constexpr auto kSingles = [] {
  std::array<uint8_t, 256 + kCopiedBytes> bytes{};
  std::iota(bytes.begin(), bytes.end(), 0);
  return bytes;
}();

/// The 64 bits from a byte on, highest first, with zeros past the end.
uint64_t bits_at(std::string_view bytes, size_t offset) {
  uint64_t word = 0;
  if (offset + sizeof word <= bytes.size())
    std::memcpy(&word, bytes.data() + offset, sizeof word);
  else
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
  return std::byteswap(word);
}

}  // namespace

// Every string in the table is already in the output, so an entry only points there, and most codes are one short copy.
bool decode_lzw(std::string_view compressed, std::span<std::byte> plain) {
  std::array<const uint8_t*, kCodes + 1> starts;  // the last takes what comes once the table is full
  std::array<uint32_t, kCodes + 1> lengths;
  for (uint32_t code = 0; code < kClear; ++code) {
    starts[code] = &kSingles[code];
    lengths[code] = 1;
  }
  auto* out = reinterpret_cast<uint8_t*>(plain.data());
  const uint8_t* const end = out + plain.size();
  uint32_t known = kFirstFree, width = 9;
  for (size_t position = 0; out < end;) {
    if (position + width > 8 * compressed.size()) return false;
    const auto code = static_cast<uint32_t>(bits_at(compressed, position / 8) << position % 8 >> (64 - width));
    position += width;
    if (code >= known || code - kClear <= kEndCode - kClear) [[unlikely]] {
      if (code != kClear) return false;
      known = kFirstFree;
      width = 9;
      continue;
    }
    const uint8_t* from = starts[code];
    const size_t room = end - out, length = std::min<size_t>(lengths[code], room);
    if (length <= kCopiedBytes && room >= kCopiedBytes) [[likely]]
      std::memmove(out, from, kCopiedBytes);
    else
      std::memmove(out, from, length);
    // The newest string ends with the byte that has only now been written.
    if (code + 1 == known && length == lengths[code] && from + length == out + 1) out[length - 1] = *out;
    starts[known] = out;
    lengths[known] = static_cast<uint32_t>(length) + 1;
    out += length;
    known = std::min(known + 1, kCodes);
    if (known == 1U << width && width < 12) ++width;
  }
  return true;
}

}  // namespace scanstain
