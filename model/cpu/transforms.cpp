#include "model/cpu/transforms.h"

#include <algorithm>
#include <type_traits>

#include "model/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "model/cpu/vector_transforms.h"

HWY_BEFORE_NAMESPACE();
namespace scanstain::cpu::HWY_NAMESPACE {

constexpr float kZeros[4096] = {};  // stands in for padding; as long as a node's most channels

/// Walks through consecutive tiles, giving each one's corner in the stride-1 result.
struct TileCursor {
  const Lowering& lowering;
  int image, y, x;

  TileCursor(const Lowering& of, int row)
      : lowering(of),
        image(row / of.tiles_x() / of.tiles_y()),
        y(row / of.tiles_x() % of.tiles_y() * of.tile),
        x(row % of.tiles_x() * of.tile) {}
  /// `tiles` must not go past the end of the row.
  void advance(int tiles = 1) {
    if ((x += tiles * lowering.tile) < lowering.side_x) return;
    x = 0;
    if ((y += lowering.tile) < lowering.side_y) return;
    y = 0;
    ++image;
  }
  /// Pixel indices of a square of one phase of the folded input or output; -1 outside it.
  template <int kSide>
  HWY_INLINE void locate_inputs(int phase, ptrdiff_t* pixels) const {
    locate<kSide>(lowering.in, lowering.in_fold, lowering.in_offset, lowering.in_border, phase, pixels);
  }
  template <int kSide>
  HWY_INLINE void locate_outputs(int phase, ptrdiff_t* pixels) const {
    locate<kSide>(lowering.out, lowering.out_fold, lowering.out_offset, lowering.out_border, phase, pixels);
  }

  /// For direct convolution, where a tile is a pixel. Of the next `count` in this row, those from `first` to `end` have
  /// their tap within the image, and the i-th has it at `pixel + i * fold`.
  struct Run {
    ptrdiff_t pixel;
    int first, end;
  };
  HWY_INLINE Run input_run(int phase, int tap_y, int tap_x, int count) const {
    return run(lowering.in, lowering.in_fold, lowering.in_offset, lowering.in_border, phase, y + tap_y, x + tap_x,
               count);
  }
  HWY_INLINE Run output_run(int phase, int count) const {
    return run(lowering.out, lowering.out_fold, lowering.out_offset, lowering.out_border, phase, y, x, count);
  }

 private:
  HWY_INLINE Run run(const Shape& shape, int fold, int offset, int border, int phase, int at_y, int at_x,
                     int count) const {
    const int top = (lowering.origin + at_y) * fold + offset + phase / 2,
              left = (lowering.origin + at_x) * fold + offset + phase % 2;
    if (top < border || top >= shape.height - border) return {0, 0, 0};
    const auto tiles_before = [&](int edge) {
      return std::clamp((edge - left + fold - 1) >> (fold - 1), 0, count);
    };  // fold is 1 or 2
    return {(static_cast<ptrdiff_t>(image) * shape.height + top) * shape.width + left, tiles_before(border),
            tiles_before(shape.width - border)};
  }

  template <int kSide>
  HWY_INLINE void locate(const Shape& shape, int fold, int offset, int border, int phase, ptrdiff_t* pixels) const {
    const int top = (lowering.origin + y) * fold + offset + phase / 2,
              left = (lowering.origin + x) * fold + offset + phase % 2;
    const ptrdiff_t width = shape.width, corner = (static_cast<ptrdiff_t>(image) * shape.height + top) * width + left;
    const auto inside = [&](int i, int j) {
      return top + i * fold >= border && top + i * fold < shape.height - border && left + j * fold >= border &&
             left + j * fold < width - border;
    };
    for (int i = 0; i < kSide; ++i)
      for (int j = 0; j < kSide; ++j) pixels[i * kSide + j] = corner + (i * width + j) * fold;
    if (inside(0, 0) && inside(kSide - 1, kSide - 1)) return;
    for (int i = 0; i < kSide * kSide; ++i)
      if (!inside(i / kSide, i % kSide)) pixels[i] = -1;
  }
};

/// A tile reads more rows at once than the processor follows by itself. The address may lie outside the tensor.
HWY_INLINE void prefetch(const float* values, ptrdiff_t ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not go there by arithmetic
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(values) + ahead * sizeof(float)));
}

HWY_INLINE Vector activate(Vector value, float slope) { return hn::Max(value, hn::Mul(value, hn::Set(kTag, slope))); }

/// Calls `visit(cursor, row, count)` for each stretch of `rows` that lies along one row of the image.
template <class Visit>
HWY_INLINE void for_each_stretch(const Lowering& l, Range rows, const Visit& visit) {
  TileCursor cursor(l, rows.first);
  for (int row = 0; row < rows.count;) {
    const int count = std::min(rows.count - row, l.side_x - cursor.x);
    visit(cursor, row, count);
    cursor.advance(count);
    row += count;
  }
}

HWY_INLINE void gather_run(const float* source, ptrdiff_t channels, int fold, TileCursor::Run run, int count,
                           float slope, float* out, ptrdiff_t row_stride) {
  for (int i = 0; i < run.first; ++i) std::fill_n(out + i * row_stride, channels, 0.F);
  for (int i = run.end; i < count; ++i) std::fill_n(out + i * row_stride, channels, 0.F);
  const auto copy_few = [&]<int kChannels>(std::integral_constant<int, kChannels>) SCANSTAIN_INLINE_LAMBDA {
    for (ptrdiff_t i = run.first; i < run.end; ++i) {
      const float* in = source + (run.pixel + i * fold) * kChannels;
      for (int c = 0; c < kChannels; ++c) out[i * row_stride + c] = std::max(in[c], in[c] * slope);
    }
  };
  if (channels == 1) return copy_few(std::integral_constant<int, 1>());
  if (channels == 2) return copy_few(std::integral_constant<int, 2>());
  if (channels == 3) return copy_few(std::integral_constant<int, 3>());
  for (ptrdiff_t i = run.first; i < run.end; ++i) {
    const float* in = source + (run.pixel + i * fold) * channels;
    float* to = out + i * row_stride;
    int c = 0;
    for (; c + kLanes <= channels; c += kLanes) hn::StoreU(activate(hn::LoadU(kTag, in + c), slope), kTag, to + c);
    for (; c < channels; ++c) to[c] = std::max(in[c], in[c] * slope);
  }
}

void gather_direct(const Lowering& l, const Sources& sources, Range rows, const Matrices& to) {
  for_each_stretch(l, rows, [&](const TileCursor& cursor, int row, int count) SCANSTAIN_INLINE_LAMBDA {
    float* out = to.data + row * to.row_stride;
    for (int tap_y = 0; tap_y < l.taps; ++tap_y) {
      for (int tap_x = 0; tap_x < l.taps; ++tap_x) {
        for (int phase = 0; phase < l.in_fold * l.in_fold; ++phase) {
          const TileCursor::Run run = cursor.input_run(phase, tap_y, tap_x, count);
          for (size_t source = 0; source < l.source_channels.size(); out += l.source_channels[source++])
            gather_run(sources[source], l.source_channels[source], l.in_fold, run, count, l.node.input_slope, out,
                       to.row_stride);
        }
      }
    }
  });
}

template <class Method>
void gather_winograd(const Lowering& l, const Sources& sources, Range rows, const Matrices& to) {
  constexpr int kPoints = Method::kSide * Method::kSide;
  const float slope = l.node.input_slope;
  const ptrdiff_t point_stride = to.point_stride;
  TileCursor cursor(l, rows.first);
  for (int row = 0; row < rows.count; ++row, cursor.advance()) {
    float* out = to.data + row * to.row_stride;
    for (int phase = 0; phase < l.in_fold * l.in_fold; ++phase) {
      ptrdiff_t pixels[kPoints];
      cursor.locate_inputs<Method::kSide>(phase, pixels);
      for (size_t source = 0; source < l.source_channels.size(); ++source) {
        const int channels = l.source_channels[source];
        const float* in[kPoints];
        for (int i = 0; i < kPoints; ++i) in[i] = pixels[i] < 0 ? kZeros : sources[source] + pixels[i] * channels;
        const ptrdiff_t next_tile = static_cast<ptrdiff_t>(Method::kTile) * l.in_fold * channels;
        for (int c = 0; c < channels; c += kLanes, out += kLanes)
          transform_square<Method::kInput>(
              [&](int i) SCANSTAIN_INLINE_LAMBDA {
                if (i % Method::kSide >= Method::kTaps - 1) prefetch(in[i] + c, next_tile);
                return activate(hn::LoadU(kTag, in[i] + c), slope);
              },
              [&](int i, Vector value) SCANSTAIN_INLINE_LAMBDA { hn::StoreU(value, kTag, out + i * point_stride); });
      }
    }
  }
}

void gather(const Lowering& l, const Sources& sources, Range rows, const Matrices& to) {
  if (l.tile > 1)
    return (l.taps == 2 ? gather_winograd<Winograd3x2> : gather_winograd<Winograd4x3>)(l, sources, rows, to);
  gather_direct(l, sources, rows, to);
}

/// Calls `visit(row, column, lanes, pixels, channel)` for each vector of columns that lies within one output phase.
template <class Method, class Visit>
HWY_INLINE void for_each_output_vector(const Lowering& l, Range rows, Range columns, const Visit& visit) {
  const int channels = l.out.channels, end = std::min(l.columns(), columns.first + columns.count);
  const int first_phase = columns.first / channels;
  TileCursor cursor(l, rows.first);
  for (int row = 0; row < rows.count; ++row, cursor.advance()) {
    for (int phase = first_phase; phase * channels < end; ++phase) {
      ptrdiff_t pixels[Method::kTile * Method::kTile];
      cursor.locate_outputs<Method::kTile>(phase, pixels);
      const int stop = std::min(end, (phase + 1) * channels);
      for (int column = std::max(columns.first, phase * channels); column < stop; column += kLanes)
        visit(row, column, std::min(kLanes, stop - column), pixels, column - phase * channels);
    }
  }
}

void scatter_direct(const Lowering& l, const Matrices& from, Range rows, Range columns, const float* shifts,
                    float* output) {
  const int channels = l.out.channels, end = std::min(l.columns(), columns.first + columns.count);
  const ptrdiff_t row_stride = from.row_stride, fold = l.out_fold;
  for_each_stretch(l, rows, [&](const TileCursor& cursor, int row, int count) SCANSTAIN_INLINE_LAMBDA {
    for (int phase = columns.first / channels; phase * channels < end; ++phase) {
      const TileCursor::Run run = cursor.output_run(phase, count);
      const int start = std::max(columns.first, phase * channels),
                width = std::min(end, (phase + 1) * channels) - start;
      const float* shift = shifts + start;
      for (ptrdiff_t i = run.first; i < run.end; ++i) {
        const float* in = from.data + (row + i) * row_stride + (start - columns.first);
        float* out = output + (run.pixel + i * fold) * channels + (start - phase * channels);
        int c = 0;
        for (; c + kLanes <= width; c += kLanes)
          hn::StoreU(hn::Add(hn::LoadU(kTag, in + c), hn::LoadU(kTag, shift + c)), kTag, out + c);
        if (c < width) store_lanes(hn::Add(hn::LoadU(kTag, in + c), hn::LoadU(kTag, shift + c)), width - c, out + c);
      }
    }
  });
}

void scatter(const Lowering& l, const Matrices& from, Range rows, Range columns, const float* shifts, float* output) {
  if (l.tile == 1) return scatter_direct(l, from, rows, columns, shifts, output);
  const ptrdiff_t channels = l.out.channels, point_stride = from.point_stride;
  with_method(l, [&]<class Method>(Method) SCANSTAIN_INLINE_LAMBDA {
    for_each_output_vector<Method>(
        l, rows, columns,
        [&](int row, int column, int lanes, const ptrdiff_t* pixels, int channel) SCANSTAIN_INLINE_LAMBDA {
          const float* in = from.data + row * from.row_stride + (column - columns.first);
          const Vector shift = hn::LoadU(kTag, shifts + column);
          transform_square<Method::kOutput>(
              [&](int i) SCANSTAIN_INLINE_LAMBDA { return hn::LoadU(kTag, in + i * point_stride); },
              [&](int i, Vector value) SCANSTAIN_INLINE_LAMBDA {
                if (pixels[i] < 0) return;
                float* to = output + pixels[i] * channels + channel;
                prefetch(to, Method::kTile * l.out_fold * channels);
                store_lanes(hn::Add(value, shift), lanes, to);
              });
        });
  });
}

void gather_gradients(const Lowering& l, const float* gradient, Range rows, const Matrices& to) {
  const ptrdiff_t channels = l.out.channels, point_stride = to.point_stride;
  with_method(l, [&]<class Method>(Method) SCANSTAIN_INLINE_LAMBDA {
    for_each_output_vector<Method>(
        l, rows, {0, l.columns()},
        [&](int row, int column, int lanes, const ptrdiff_t* pixels, int channel) SCANSTAIN_INLINE_LAMBDA {
          float* out = to.data + row * to.row_stride + column;
          transform_square<Method::kOutputAdjoint>(
              [&](int i) SCANSTAIN_INLINE_LAMBDA {
                const float* from = pixels[i] < 0 ? kZeros : gradient + pixels[i] * channels + channel;
                if (Method::kTile > 1) prefetch(from, Method::kTile * l.out_fold * channels);
                return load_lanes(from, lanes);
              },
              [&](int i, Vector value) SCANSTAIN_INLINE_LAMBDA { hn::StoreU(value, kTag, out + i * point_stride); });
        });
  });
}

void pair_in_rows(const Matrices& matrices, int points, int rows, int depth) {
  for (int point = 0; point < points; ++point) {
    for (int row = 0; row < rows; ++row) {
      float* values = matrices.data + point * matrices.point_stride + row * matrices.row_stride;
      for (int i = 0; i < depth; i += 2 * kLanes) {
        const Vector first = hn::LoadU(kTag, values + i), second = hn::LoadU(kTag, values + i + kLanes);
#if HWY_TARGET == HWY_SCALAR
        hn::StoreU(paired(first, second), kTag, values + i / 2);
#else
        hn::StoreU(paired(hn::ConcatEven(kTag, second, first), hn::ConcatOdd(kTag, second, first)), kTag,
                   values + i / 2);
#endif
      }
    }
  }
}

void deal_rows(const Matrices& from, int points, int rows, const Blocking& blocking, const Matrices& to) {
  const auto [segments, channels, block_channels, block_stride, pairs] = blocking;
  for (int point = 0; point < points; ++point) {
    float* to_row = to.data + point * to.point_stride;
    for (int row = 0; row < rows; row += pairs ? 2 : 1, to_row += to.row_stride) {
      const float* upper = from.data + point * from.point_stride + row * from.row_stride;
      const ptrdiff_t lower = row + 1 < rows ? from.row_stride : 0;
      for (int segment = 0; segment < segments; ++segment, upper += channels) {
        float* out = to_row + segment * block_channels;
        for (int first = 0; first < channels; first += block_channels, out += block_stride) {
          for (int i = 0; i < std::min(block_channels, channels - first); i += kLanes) {
            Vector value = hn::LoadU(kTag, upper + first + i);
            if (pairs) value = paired(value, lower == 0 ? hn::Zero(kTag) : hn::LoadU(kTag, upper + lower + first + i));
            hn::StoreU(value, kTag, out + i);
          }
        }
      }
    }
  }
}

}  // namespace scanstain::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scanstain::cpu {

HWY_EXPORT(gather);
HWY_EXPORT(scatter);
HWY_EXPORT(gather_gradients);
HWY_EXPORT(pair_in_rows);
HWY_EXPORT(deal_rows);

void gather_inputs(const Lowering& lowering, const Sources& sources, Range rows, const Matrices& to) {
  HWY_DYNAMIC_DISPATCH(gather)(lowering, sources, rows, to);
}

void scatter_outputs(const Lowering& lowering, const Matrices& from, Range rows, Range columns, const float* shifts,
                     float* output) {
  HWY_DYNAMIC_DISPATCH(scatter)(lowering, from, rows, columns, shifts, output);
}

void gather_output_gradients(const Lowering& lowering, const float* gradient, Range rows, const Matrices& to) {
  HWY_DYNAMIC_DISPATCH(gather_gradients)(lowering, gradient, rows, to);
}

void pair_neighbours(const Matrices& matrices, int points, int rows, int depth) {
  HWY_DYNAMIC_DISPATCH(pair_in_rows)(matrices, points, rows, depth);
}

void copy_to_blocks(const Matrices& from, int points, int rows, const Blocking& blocking, const Matrices& to) {
  HWY_DYNAMIC_DISPATCH(deal_rows)(from, points, rows, blocking, to);
}

}  // namespace scanstain::cpu
#endif
