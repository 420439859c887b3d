#pragma once

#include <cmath>

#include "cuda/kernels/hardware.h"

namespace scanstain::gpu {

using Floats8 = float[kChunkHalves];

SCANSTAIN_DEVICE int global_index() { return block_index() * kBlockThreads + thread_index(); }

SCANSTAIN_DEVICE const Chunk* as_chunks(const Half* halves) { return reinterpret_cast<const Chunk*>(halves); }
SCANSTAIN_DEVICE Chunk* as_chunks(Half* halves) { return reinterpret_cast<Chunk*>(halves); }

SCANSTAIN_DEVICE void unpack(const Chunk& chunk, Floats8& values) {
  SCANSTAIN_UNROLL
  for (int i = 0; i < 4; ++i) {
    values[2 * i] = low_half(chunk.words[i]);
    values[2 * i + 1] = high_half(chunk.words[i]);
  }
}

SCANSTAIN_DEVICE Chunk pack(const Floats8& values) {
  return {{pack_halves(values[0], values[1]), pack_halves(values[2], values[3]), pack_halves(values[4], values[5]),
           pack_halves(values[6], values[7])}};
}

SCANSTAIN_DEVICE Chunk activate(Chunk chunk, uint32_t slopes) {
  SCANSTAIN_UNROLL
  for (int i = 0; i < 4; ++i) chunk.words[i] = leaky_relu(chunk.words[i], slopes);
  return chunk;
}

/// `values` += the eight floats at `from`.
SCANSTAIN_DEVICE void add_floats(const float* from, Floats8& values) {
  SCANSTAIN_UNROLL
  for (int part = 0; part < 2; ++part) {
    const FloatQuad quad = load(reinterpret_cast<const FloatQuad*>(from) + part);
    SCANSTAIN_UNROLL
    for (int i = 0; i < 4; ++i) values[4 * part + i] += quad.values[i];
  }
}

/// To the `index`-th eight floats of an array.
SCANSTAIN_DEVICE void store_floats(float* array, int index, const Floats8& values) {
  FloatQuad* quads = reinterpret_cast<FloatQuad*>(array) + 2 * index;
  store(quads, {{values[0], values[1], values[2], values[3]}});
  store(quads + 1, {{values[4], values[5], values[6], values[7]}});
}

/// One chunk of the joined channels, in whichever source holds it.
struct SourceChunk {
  const Chunk* at_first_pixel;
  int pixel_stride;

  SCANSTAIN_DEVICE SourceChunk(const Sources& sources, int chunk) {
    const bool in_first = chunk < sources.first_end, in_second = chunk < sources.second_end;
    const int start = in_first ? 0 : in_second ? sources.first_end : sources.second_end;
    const int end = in_first ? sources.first_end : in_second ? sources.second_end : sources.chunks;
    at_first_pixel = as_chunks(in_first ? sources.first : in_second ? sources.second : sources.third) + (chunk - start);
    pixel_stride = end - start;
  }
  SCANSTAIN_DEVICE const Chunk* at(int pixel) const { return at_first_pixel + pixel * pixel_stride; }
};

/// A row of a convolution as a position in a batch of images.
struct GridPosition {
  int image, y, x;

  SCANSTAIN_DEVICE GridPosition(int row, int height, int width)
      : image(row / width / height), y(row / width % height), x(row % width) {}
};

SCANSTAIN_DEVICE bool is_inside(int y, int x, int height, int width) {
  return y >= 0 && y < height && x >= 0 && x < width;
}

SCANSTAIN_DEVICE float read_scaled(const FloatTensor& tensor, int pixel, int channel) {
  const float value = load(tensor.data + static_cast<int64_t>(pixel) * tensor.pixel_stride + channel);
  if (tensor.scaling == nullptr) return value;
  const float limit = load(&tensor.scaling->limit);
  return fminf(limit, fmaxf(-limit, value * load(&tensor.scaling->scale) + load(&tensor.scaling->offset)));
}

/// Writes one chunk of channels of any number of pixels.
struct ChunkWriter {
  const Destination& to;
  int chunk;
  Floats8 shifts = {};

  SCANSTAIN_DEVICE ChunkWriter(const Destination& destination, int of_chunk) : to(destination), chunk(of_chunk) {
    if (to.shifts != nullptr) add_floats(to.shifts + chunk * kChunkHalves, shifts);
  }
  SCANSTAIN_DEVICE void write(int pixel, Floats8& values) const {
    SCANSTAIN_UNROLL
    for (int i = 0; i < kChunkHalves; ++i) values[i] += shifts[i];
    if (to.tanh) {
      SCANSTAIN_UNROLL
      for (int i = 0; i < kChunkHalves; ++i) values[i] = tanhf(values[i]);
    }
    store(as_chunks(to.data) + pixel * to.chunks + chunk, pack(values));
  }
};

SCANSTAIN_DEVICE void write_chunk(const Destination& to, int pixel, int chunk, Floats8& values) {
  ChunkWriter(to, chunk).write(pixel, values);
}

/// 16 rows by the first or second 16 columns of a group.
SCANSTAIN_DEVICE void multiply_pair(float (&sums)[4][4], int half, const Chunk& rows, const Chunk& columns) {
  multiply_add(sums[2 * half], rows, columns.words[0], columns.words[1]);
  multiply_add(sums[2 * half + 1], rows, columns.words[2], columns.words[3]);
}

/// A lane's chunk for the upper (0) or lower (1) of its two rows, from the four products of a column group.
SCANSTAIN_DEVICE void collect_chunk(const float (&sums)[4][4], int row_half, Floats8& values) {
  SCANSTAIN_UNROLL
  for (int i = 0; i < kChunkHalves; ++i) values[i] = sums[i / 2][2 * row_half + i % 2];
}

}  // namespace scanstain::gpu
