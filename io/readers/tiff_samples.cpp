#include "io/readers/tiff_samples.h"

#include <tiff.h>

#include <bit>
#include <cstring>

#include "common/error.h"
#include "common/half.h"

namespace scanstain {
namespace {

SampleType type_for(int bits, int sample_format) {
  const bool is_whole_bytes = bits >= 8 && bits <= 64 && std::has_single_bit(static_cast<unsigned>(bits));
  const int size_rank = is_whole_bytes ? std::countr_zero(static_cast<unsigned>(bits / 8)) : 0;
  if (sample_format == SAMPLEFORMAT_UINT || sample_format == SAMPLEFORMAT_VOID) {
    if (is_whole_bytes) return static_cast<SampleType>(static_cast<int>(SampleType::kUint8) + size_rank);
    if (bits >= 1 && bits < 16) return bits < 8 ? SampleType::kUint8 : SampleType::kUint16;
  }
  if (sample_format == SAMPLEFORMAT_INT && is_whole_bytes)
    return static_cast<SampleType>(static_cast<int>(SampleType::kInt8) + size_rank);
  if (sample_format == SAMPLEFORMAT_IEEEFP && size_rank > 0)
    return bits == 64 ? SampleType::kFloat64 : SampleType::kFloat32;
  throw Error("its pixels are ", bits, "-bit ", sample_format > SAMPLEFORMAT_VOID ? "complex numbers" : "numbers",
              " of an unusual kind; export it with 8, 16 or 32 bits");
}

/// A running sum, eight bytes at a time: one multiplication adds up their four pairs.
void add_up_bytes(uint8_t* row, size_t count) {
  constexpr uint64_t kLanes = 0x0001000100010001, kLowBytes = 0xFF * kLanes;
  uint64_t before = 0;
  size_t done = 0;
  for (uint64_t word = 0; done + sizeof word <= count; done += sizeof word) {
    std::memcpy(&word, row + done, sizeof word);
    const uint64_t seconds = word >> 8 & kLowBytes, pairs = (word & kLowBytes) + seconds;
    const uint64_t sums = (pairs + (before & 0xFF)) * kLanes;
    before += pairs * kLanes >> 48;
    word = ((sums - seconds) & kLowBytes) | (sums & kLowBytes) << 8;
    std::memcpy(row + done, &word, sizeof word);
  }
  for (; done < count; ++done) row[done] = before += row[done];
}

template <class Word>
void restore_row(std::byte* bytes, size_t count, size_t stride, bool swaps, bool adds_up) {
  auto* row = reinterpret_cast<Word*>(bytes);
  if (swaps) std::transform(row, row + count, row, std::byteswap<Word>);
  if (sizeof(Word) == 1 && stride == 1 && adds_up) return add_up_bytes(reinterpret_cast<uint8_t*>(bytes), count);
  for (size_t first = 0; adds_up && first < stride; ++first) {
    Word sum = 0;
#pragma GCC unroll 8
    for (size_t i = first; i < count; i += stride) row[i] = sum += row[i];
  }
}

/// Adobe's Technical Note 3: differences of bytes, with all the highest bytes of a row first.
void restore_float_row(std::byte* row, size_t count, size_t stride, size_t size) {
  restore_row<uint8_t>(row, count * size, stride, false, true);
  const std::vector<std::byte> sorted(row, row + count * size);
  for (size_t rank = 0; rank < size; ++rank)
    for (size_t i = 0; i < count; ++i) row[i * size + size - 1 - rank] = sorted[rank * count + i];
}

template <class Word>
void unpack_bits(const std::byte* from, int bits, size_t count, Word* to) {
  uint32_t waiting = 0;
  for (int waiting_bits = 0; count > 0; --count) {
    for (; waiting_bits < bits; waiting_bits += 8) waiting = waiting << 8 | std::to_integer<uint32_t>(*from++);
    waiting_bits -= bits;
    *to++ = waiting >> waiting_bits & ((1U << bits) - 1);
  }
}

}  // namespace

TiffSamples::TiffSamples(int stored_bits, int sample_format) : bits(stored_bits), type(type_for(bits, sample_format)) {}

void TiffSamples::restore(std::span<std::byte> rows, size_t row_samples, size_t stride, int predictor,
                          bool is_big_endian) const {
  if (predictor != PREDICTOR_NONE && (bits % 8 != 0 || predictor > PREDICTOR_FLOATINGPOINT || predictor < 1))
    throw Error("its predictor (code ", predictor, ") is unsupported");
  if (bits % 8 != 0) return;
  for (size_t start = 0; start < rows.size(); start += row_bytes(row_samples)) {
    if (predictor == PREDICTOR_FLOATINGPOINT)
      restore_float_row(&rows[start], row_samples, stride, bits / 8);
    else
      (bits == 8    ? restore_row<uint8_t>
       : bits == 16 ? restore_row<uint16_t>
       : bits == 32 ? restore_row<uint32_t>
                    : restore_row<uint64_t>)(&rows[start], row_samples, stride, is_big_endian,
                                             predictor == PREDICTOR_HORIZONTAL);
  }
}

void TiffSamples::widen(const std::byte* row, size_t samples, std::byte* to) const {
  const auto* halves = reinterpret_cast<const uint16_t*>(row);
  if (is_float(type))
    std::transform(halves, halves + samples, reinterpret_cast<float*>(to), from_half);
  else if (bits < 8)
    unpack_bits(row, bits, samples, reinterpret_cast<uint8_t*>(to));
  else
    unpack_bits(row, bits, samples, reinterpret_cast<uint16_t*>(to));
}

}  // namespace scanstain
