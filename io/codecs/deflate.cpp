#include "io/codecs/deflate.h"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "common/error.h"

namespace scanstain {
namespace {

constexpr size_t kGroupBytes = 32, kLongestMatchBytes = 8 * kGroupBytes;
constexpr int kEndOfBlock = 256, kLongestCodeBits = 15;

/// Packs codes from the lowest bit up, as RFC 1951 does. It writes up to 8 bytes ahead.
struct BitWriter {
  uint8_t* next;
  uint64_t waiting = 0;
  uint32_t waiting_bits = 0;

  /// At most 56 bits.
  void put(uint64_t code, uint32_t bits) {
    waiting |= code << waiting_bits;
    waiting_bits += bits;
    std::memcpy(next, &waiting, sizeof waiting);
    next += waiting_bits / 8;
    waiting >>= waiting_bits & 56;
    waiting_bits %= 8;
  }
  /// ISA-L keeps a match's codes above their 5-bit lengths.
  void put_packed(uint32_t packed) { put(packed >> 5, packed & 31); }
};

bool is_zero_group(const uint8_t* bytes) {
  std::array<uint64_t, kGroupBytes / 8> words{};
  std::memcpy(words.data(), bytes, kGroupBytes);
  return (words[0] | words[1] | words[2] | words[3]) == 0;
}

/// Huffman codes for a sample of the bytes. Those that it misses get long codes.
void choose_codes(const uint8_t* bytes, size_t count, isal_hufftables& codes) {
  constexpr size_t kSampleStepBytes = 37 * kGroupBytes;
  constexpr int kLongMatchSymbol = 284;
  thread_local isal_huff_histogram histogram;
  std::fill_n(histogram.lit_len_histogram, ISAL_DEF_LIT_LEN_SYMBOLS, 0);
  std::fill_n(histogram.dist_histogram, ISAL_DEF_DIST_SYMBOLS, 0);
  for (size_t start = 0; start + kGroupBytes <= count; start += kSampleStepBytes) {
    if (is_zero_group(bytes + start)) {
      ++histogram.lit_len_histogram[kLongMatchSymbol];
      ++histogram.dist_histogram[0];
    } else {
      for (size_t i = 0; i < kGroupBytes; ++i) histogram.lit_len_histogram[bytes[start + i]] += 4;
    }
  }
  if (isal_create_hufftables(&codes, &histogram) != 0) throw Error("cannot compress a tile: ISA-L made no codes");
}

BitWriter put_bytes(const uint8_t* bytes, size_t count, const isal_hufftables& codes, BitWriter out) {
  const auto put_three = [&](const uint8_t* from, bool has_third) {
    const uint32_t first_bits = codes.lit_table_sizes[from[0]], two_bits = first_bits + codes.lit_table_sizes[from[1]];
    const uint64_t two = codes.lit_table[from[0]] | uint64_t{codes.lit_table[from[1]]} << first_bits;
    if (has_third)
      out.put(two | uint64_t{codes.lit_table[from[2]]} << two_bits, two_bits + codes.lit_table_sizes[from[2]]);
    else
      out.put(two, two_bits);
  };
  size_t done = 0;
  while (done + kGroupBytes <= count) {
    size_t run = 0;
    while (run < kLongestMatchBytes && done + run + kGroupBytes <= count && is_zero_group(bytes + done + run))
      run += kGroupBytes;
    if (run > 0 && done > 0 && bytes[done - 1] == 0) {
      out.put_packed(codes.len_table[run - ISAL_DEF_MIN_MATCH]);
      out.put_packed(codes.dist_table[0]);  // one byte back
      done += run;
      continue;
    }
#pragma GCC unroll 11
    for (size_t i = 0; i < kGroupBytes; i += 3) put_three(bytes + done + i, i + 2 < kGroupBytes);
    done += kGroupBytes;
  }
  for (; done < count; ++done) out.put(codes.lit_table[bytes[done]], codes.lit_table_sizes[bytes[done]]);
  return out;
}

}  // namespace

std::string_view deflate(std::span<const std::byte> plain) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(plain.data());
  thread_local isal_hufftables codes;
  thread_local std::vector<uint8_t> output;
  choose_codes(bytes, plain.size(), codes);
  output.resize(plain.size() * kLongestCodeBits / 8 + ISAL_DEF_MAX_HDR_SIZE + 32);

  constexpr uint64_t kZlibHeader = 0x0178;
  BitWriter out{output.data()};
  out.put(kZlibHeader, 16);
  out.next = std::copy_n(codes.deflate_hdr, codes.deflate_hdr_count, out.next);  // it marks the block as the last
  out.put(codes.deflate_hdr[codes.deflate_hdr_count] & ((1U << codes.deflate_hdr_extra_bits) - 1),
          codes.deflate_hdr_extra_bits);
  out = put_bytes(bytes, plain.size(), codes, out);
  out.put(codes.lit_table[kEndOfBlock], codes.lit_table_sizes[kEndOfBlock]);
  out.put(0, -out.waiting_bits % 8);
  out.put(std::byteswap(isal_adler32(1, bytes, plain.size())), 32);
  return {reinterpret_cast<const char*>(output.data()), static_cast<size_t>(out.next - output.data())};
}

std::optional<size_t> inflate(std::span<const std::byte> compressed, std::span<std::byte> plain) {
  inflate_state state;
  isal_inflate_init(&state);
  state.next_in = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(compressed.data()));
  state.avail_in = static_cast<uint32_t>(compressed.size());
  state.next_out = reinterpret_cast<uint8_t*>(plain.data());
  state.avail_out = static_cast<uint32_t>(plain.size());
  state.crc_flag = ISAL_ZLIB;
  if (isal_inflate(&state) != ISAL_DECOMP_OK || state.block_state != ISAL_BLOCK_FINISH) return std::nullopt;
  return state.total_out;
}

}  // namespace scanstain
