// What the transforms of pixels and of weights share. Highway includes it once for each instruction set.
#if defined(SCANSTAIN_VECTOR_TRANSFORMS) == defined(HWY_TARGET_TOGGLE)
#ifdef SCANSTAIN_VECTOR_TRANSFORMS
#undef SCANSTAIN_VECTOR_TRANSFORMS
#else
#define SCANSTAIN_VECTOR_TRANSFORMS
#endif

#include "model/cpu/simd_targets.h"
// The list of instruction sets must come first.
#include <hwy/highway.h>

#include "model/cpu/transforms.h"
#include "model/cpu/winograd.h"

#define SCANSTAIN_INLINE_LAMBDA __attribute__((always_inline)) HWY_ATTR

HWY_BEFORE_NAMESPACE();
namespace scanstain::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, kWidestVector>;
using Vector = hn::Vec<Tag>;
constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag()));
constexpr Tag kTag;

/// Direct convolution as the degenerate case, for the routines that treat both alike.
struct Direct {
  static constexpr int kTile = 1, kTaps = 1, kSide = 1;
  static constexpr Matrix<1, 1> kOutput{{{1}}}, kOutputAdjoint = kOutput, kWeight = kOutput, kWeightAdjoint = kOutput;
};

/// One row of a constant matrix times vectors. Unrolling removes the zeros and the multiplications by one.
template <size_t kCount>
HWY_INLINE Vector combine(const std::array<float, kCount>& factors, const Vector* values) {
  Vector sum = hn::Zero(kTag);
  bool started = false;
  SCANSTAIN_UNROLL
  for (int i = kCount - 1; i >= 0; --i) {
    const float factor = factors[i];
    if (factor == 0) continue;
    if (!started)
      sum = factor == 1 ? values[i] : hn::Mul(hn::Set(kTag, factor), values[i]);
    else if (factor == 1 || factor == -1)
      sum = factor == 1 ? hn::Add(sum, values[i]) : hn::Sub(sum, values[i]);
    else
      sum = hn::MulAdd(hn::Set(kTag, factor), values[i], sum);
    started = true;
  }
  return sum;
}

/// Y = M X M' on a square of vectors. `load(i)` and `store(i, vector)` take row-major indices.
template <const auto& kMatrix, class Load, class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  constexpr int kOut = kMatrix.size(), kIn = kMatrix[0].size();
  Vector half[kOut][kIn];
  SCANSTAIN_UNROLL
  for (int x = 0; x < kIn; ++x) {
    Vector column[kIn];
    SCANSTAIN_UNROLL
    for (int y = 0; y < kIn; ++y) column[y] = load(y * kIn + x);
    SCANSTAIN_UNROLL
    for (int y = 0; y < kOut; ++y) half[y][x] = combine(kMatrix[y], column);
  }
  SCANSTAIN_UNROLL
  for (int y = 0; y < kOut; ++y) {
    SCANSTAIN_UNROLL
    for (int x = 0; x < kOut; ++x) store(y * kOut + x, combine(kMatrix[x], half[y]));
  }
}

template <class Run>
HWY_INLINE void with_method(const Lowering& lowering, const Run& run) {
  if (lowering.tile == 1) return run(Direct{});
  if (lowering.taps == 2) return run(Winograd3x2{});
  run(Winograd4x3{});
}

HWY_INLINE void store_lanes(Vector value, int lanes, float* to) {
  if (lanes == kLanes) return hn::StoreU(value, kTag, to);
  float spilled[kLanes];
  hn::StoreU(value, kTag, spilled);
  SCANSTAIN_UNROLL
  for (int i = 0; i < kLanes; ++i)
    if (i < lanes) to[i] = spilled[i];
}

HWY_INLINE Vector load_lanes(const float* from, int lanes) {
  if (lanes == kLanes) return hn::LoadU(kTag, from);
  float padded[kLanes];
  SCANSTAIN_UNROLL
  for (int i = 0; i < kLanes; ++i) padded[i] = i < lanes ? from[i] : 0;
  return hn::LoadU(kTag, padded);
}

/// Both rounded to bfloat16, in one word.
HWY_INLINE Vector paired(Vector low, Vector high) {
  const hn::RebindToUnsigned<Tag> words;
  const auto rounded = [&](Vector value) SCANSTAIN_INLINE_LAMBDA {
    return hn::Add(hn::BitCast(words, value), hn::Set(words, 0x8000));
  };
  return hn::BitCast(kTag,
                     hn::Or(hn::ShiftRight<16>(rounded(low)), hn::And(rounded(high), hn::Set(words, 0xFFFF0000))));
}

}  // namespace scanstain::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
