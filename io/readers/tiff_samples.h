#pragma once

#include <span>

#include "io/pixels.h"

// From the bytes of a decompressed tile or strip to numbers.
namespace scanstain {

/// How a directory stores each sample.
struct TiffSamples {
  int bits;
  SampleType type;  ///< That they are read as.

  /// From the BitsPerSample and SampleFormat tags. Throws if they are unsupported.
  TiffSamples(int stored_bits, int sample_format);

  bool need_widening() const { return bits != 8 * sample_bytes(type); }
  size_t row_bytes(size_t samples) const { return (samples * bits + 7) / 8; }

  /// Does for whole rows what libtiff does after its own codecs: puts the bytes in order and undoes the predictor.
  void restore(std::span<std::byte> rows, size_t row_samples, size_t stride, int predictor, bool is_big_endian) const;
  /// Unpacks a row of packed bits or of half floats.
  void widen(const std::byte* row, size_t samples, std::byte* to) const;
};

}  // namespace scanstain
