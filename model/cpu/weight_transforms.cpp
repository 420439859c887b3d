#include <algorithm>

#include "model/cpu/simd_targets.h"
#include "model/cpu/transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "model/cpu/weight_transforms.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "model/cpu/vector_transforms.h"

HWY_BEFORE_NAMESPACE();
namespace scanstain::cpu::HWY_NAMESPACE {

constexpr int kMostTaps = 16;
using Filters = float[kMostTaps * kLanes];

/// From [any][kInner] to [kInner][any].
template <int kInner>
HWY_INLINE void transpose(Filters& filters) {
#if HWY_TARGET != HWY_SCALAR
  Vector values[kMostTaps], next[kMostTaps];
  SCANSTAIN_UNROLL
  for (int i = 0; i < kMostTaps; ++i) values[i] = hn::LoadU(kTag, filters + i * kLanes);
  SCANSTAIN_UNROLL
  for (int done = 1; done < kInner; done *= 2) {
    SCANSTAIN_UNROLL
    for (int i = 0; i < kMostTaps / 2; ++i) {
      next[i] = hn::ConcatEven(kTag, values[2 * i + 1], values[2 * i]);
      next[kMostTaps / 2 + i] = hn::ConcatOdd(kTag, values[2 * i + 1], values[2 * i]);
    }
    SCANSTAIN_UNROLL
    for (int i = 0; i < kMostTaps; ++i) values[i] = next[i];
  }
  SCANSTAIN_UNROLL
  for (int i = 0; i < kMostTaps; ++i) hn::StoreU(values[i], kTag, filters + i * kLanes);
#else
  (void)filters;  // with one lane, both orders are the same
#endif
}

/// The parts of a kernel that go to different places in the matrices: a phase, and for direct convolution a tap.
struct KernelPart {
  int depth_segment, column_segment;
  int offsets[9];  ///< In transposed `Filters`, of the taps that are transformed together.
};

std::vector<KernelPart> kernel_parts(const Lowering& l) {
  const int in_phases = l.in_fold * l.in_fold, tap_rows = l.depth_segments() / in_phases;
  std::vector<KernelPart> parts;
  for (int phase = 0; phase < l.node.stride * l.node.stride; ++phase) {
    for (int row = 0; row < tap_rows; ++row) {
      parts.push_back({row * in_phases + phase % in_phases, phase % l.column_segments(), {}});
      for (int i = 0; i < l.taps * l.taps / tap_rows; ++i)
        parts.back().offsets[i] = l.kernel_offset(phase, row + i) * kLanes;
    }
  }
  return parts;
}

HWY_INLINE void load_filters(const Lowering& l, const float* weights, int in, int first_out, int lanes, Filters& to) {
  constexpr int kChannelsAhead = 4;
  const int taps = l.node.kernel * l.node.kernel;
  const size_t lane_step = l.filter_offset(0, 1), ahead = l.filter_offset(kChannelsAhead, 0);
  const float* from = weights + l.filter_offset(in, first_out);
  if (taps < kMostTaps || lanes < kLanes) std::fill_n(to, kMostTaps * kLanes, 0.F);
  for (int lane = 0; lane < lanes; ++lane, from += lane_step) {
    if (in + kChannelsAhead < l.in.channels) __builtin_prefetch(from + ahead);
    if (taps < kMostTaps)
      std::copy_n(from, taps, to + lane * kMostTaps);
    else
      for (int i = 0; i < kMostTaps; i += kLanes)
        hn::StoreU(hn::LoadU(kTag, from + i), kTag, to + lane * kMostTaps + i);
  }
  transpose<kMostTaps>(to);
}

template <class Method>
void pack_weights_by(const Lowering& l, const float* weights, const float* scales, Range outs, Range columns,
                     const Panels& to) {
  const std::vector<KernelPart> parts = kernel_parts(l);
  const int rows_a_word = to.paired ? 2 : 1;
  const auto place = [&](int column) { return column / to.width * to.panel_stride + column % to.width; };
  for (int out = outs.first; out < std::min(l.out.channels, outs.first + outs.count); out += kLanes) {
    const int lanes = std::min(kLanes, l.out.channels - out);
    const Vector scale = scales == nullptr ? hn::Set(kTag, 1) : load_lanes(scales + out, lanes);
    struct Target {
      const KernelPart& part;
      int column;
      ptrdiff_t place;  // -1 unless the vector lies whole in one panel
    };
    std::vector<Target> targets;
    for (const KernelPart& part : parts) {
      const int column = part.column_segment * l.out.channels + out - columns.first;
      const bool is_whole = lanes == kLanes && column % kLanes == 0;
      if (column + lanes > 0 && column < columns.count)
        targets.push_back({part, column, is_whole ? place(column) : -1});
    }
    for (int in = 0; in < l.in.channels && !targets.empty(); in += rows_a_word) {
      alignas(64) Filters filters[2];
      for (int i = 0; i < rows_a_word; ++i) load_filters(l, weights, in + i, out, lanes, filters[i]);
      for (const Target& target : targets) {
        Vector points[2][Method::kSide * Method::kSide];
        for (int i = 0; i < rows_a_word; ++i)
          transform_square<Method::kWeight>(
              [&](int tap) SCANSTAIN_INLINE_LAMBDA {
                return hn::Mul(hn::LoadU(kTag, filters[i] + target.part.offsets[tap]), scale);
              },
              [&](int point, Vector value) SCANSTAIN_INLINE_LAMBDA { points[i][point] = value; });
        float* row = to.first.data +
                     ((target.part.depth_segment * l.in.channels + in) >> (rows_a_word - 1)) * to.first.row_stride;
        for (int point = 0; point < Method::kSide * Method::kSide; ++point, row += to.first.point_stride) {
          const Vector value = to.paired ? paired(points[0][point], points[1][point]) : points[0][point];
          float spilled[kLanes];
          hn::StoreU(value, kTag, target.place < 0 ? spilled : row + target.place);
          if (target.place >= 0) continue;
          for (int lane = std::max(0, -target.column); lane < std::min(lanes, columns.count - target.column); ++lane)
            row[place(target.column + lane)] = spilled[lane];
        }
      }
    }
  }
}

void pack_weights(const Lowering& l, const float* weights, const float* scales, Range outs, Range columns,
                  const Panels& to) {
  with_method(l, [&]<class Method>(Method)
                     SCANSTAIN_INLINE_LAMBDA { pack_weights_by<Method>(l, weights, scales, outs, columns, to); });
}

HWY_INLINE void store_filters(const Lowering& l, Filters& from, int in, int first_out, int lanes, bool adds,
                              float* weights) {
  transpose<kLanes>(from);
  const int taps = l.node.kernel * l.node.kernel;
  for (int lane = 0; lane < lanes; ++lane) {
    float* to = weights + l.filter_offset(in, first_out + lane);
    for (int i = 0; i < taps; i += kLanes) {
      const int count = std::min(kLanes, taps - i);
      const Vector value = hn::LoadU(kTag, from + lane * kMostTaps + i);
      store_lanes(adds ? hn::Add(value, load_lanes(to + i, count)) : value, count, to + i);
    }
  }
}

void unpack_gradients(const Lowering& l, const Matrices& from, Range ins, Range outs, bool adds, float* gradient) {
  const std::vector<KernelPart> parts = kernel_parts(l);
  const int in_count = std::min(ins.count, l.in.channels - ins.first);
  const int out_count = std::min(outs.count, l.out.channels - outs.first);
  alignas(64) Filters filters = {};
  with_method(l, [&]<class Method>(Method) SCANSTAIN_INLINE_LAMBDA {
    for (int out = 0; out < out_count; out += kLanes) {
      for (int in = 0; in < in_count; ++in) {
        for (const KernelPart& part : parts) {
          const float* sums = from.data + (part.depth_segment * ins.count + in) * from.row_stride +
                              part.column_segment * outs.count + out;
          transform_square<Method::kWeightAdjoint>(
              [&](int point) SCANSTAIN_INLINE_LAMBDA { return hn::LoadU(kTag, sums + point * from.point_stride); },
              [&](int tap, Vector sum) SCANSTAIN_INLINE_LAMBDA { hn::StoreU(sum, kTag, filters + part.offsets[tap]); });
        }
        store_filters(l, filters, ins.first + in, outs.first + out, std::min(kLanes, out_count - out), adds, gradient);
      }
    }
  });
}

}  // namespace scanstain::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace scanstain::cpu {

HWY_EXPORT(pack_weights);
HWY_EXPORT(unpack_gradients);

void transform_weights(const Lowering& lowering, const float* weights, const float* scales, Range outs, Range columns,
                       const Panels& to) {
  HWY_DYNAMIC_DISPATCH(pack_weights)(lowering, weights, scales, outs, columns, to);
}

void untransform_weight_gradients(const Lowering& lowering, const Matrices& from, Range ins, Range outs, bool adds,
                                  float* gradient) {
  HWY_DYNAMIC_DISPATCH(unpack_gradients)(lowering, from, ins, outs, adds, gradient);
}

}  // namespace scanstain::cpu
#endif
