#include "io/readers/grey_scale.h"

#include <bit>
#include <numeric>

namespace scanstain {
namespace {

constexpr double kWhite = UINT16_MAX, kLargestValue = 1e38;

/// A float's bits as a number that rises with it, and back.
uint32_t ordered(uint32_t bits) { return bits >> 31 != 0 ? ~bits : bits | 1U << 31; }
uint32_t unordered(uint32_t key) { return key >> 31 != 0 ? key & ~(1U << 31) : ~key; }

}  // namespace

Image16 GreyScale::levels(const Image<double>& values) const {
  Image16 result(values.rect);
  std::transform(values.pixels.begin(), values.pixels.end(), result.pixels.begin(),
                 [scale = *this](double value) { return round_int(std::clamp(scale.level(value), 0.0, kWhite)); });
  return result;
}

void ValueSurvey::add(const Image<double>& values) {
  double least = least_, most = most_;
  for (const double given : values.pixels) {
    const double value = std::clamp(given, -kLargestValue, kLargestValue);
    least = std::min(least, value);
    most = std::max(most, value);
    if (value != 0) ++counts_[ordered(std::bit_cast<uint32_t>(static_cast<float>(value))) >> 16];
  }
  least_ = least;
  most_ = most;
  are_whole_ = are_whole_ && std::all_of(values.pixels.begin(), values.pixels.end(),
                                         [](double value) { return value == std::floor(value); });
}

void ValueSurvey::add(const ValueSurvey& other) {
  std::transform(counts_.begin(), counts_.end(), other.counts_.begin(), counts_.begin(), std::plus());
  least_ = std::min(least_, other.least_);
  most_ = std::max(most_, other.most_);
  are_whole_ &= other.are_whole_;
}

double ValueSurvey::ranked(int64_t rank, bool rounds_up) const {
  uint32_t bin = 0;
  while ((rank -= counts_[bin]) >= 0) ++bin;
  return std::bit_cast<float>(unordered(bin << 16 | (rounds_up ? 0xFFFF : 0)));
}

GreyScale ValueSurvey::scale() const {
  constexpr int64_t kRareOneIn = 10'000;
  constexpr double kFarSpans = 4;
  const int64_t count = std::accumulate(counts_.begin(), counts_.end(), int64_t{0}), rare = count / kRareOneIn;
  if (count == 0 || (are_whole_ && least_ >= 0 && most_ <= kWhite)) return {};
  const double usual_low = ranked(rare, false), usual_high = ranked(count - 1 - rare, true);
  const double far = kFarSpans * (usual_high - usual_low);
  const double low = std::min(0.0, std::max(least_, usual_low - far)), high = std::min(most_, usual_high + far);
  const double gain = std::exp2(std::floor(std::log2(kWhite / std::max(high - low, 1 / kLargestValue))));
  const double used = are_whole_ ? std::min(gain, 1.0) : gain;
  return {std::ceil(0 - low * used) / used, used};
}

}  // namespace scanstain
