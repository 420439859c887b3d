#include "model/metrics.h"

#include "model/network.h"
#include "tests/support/testing.h"

namespace scanstain::testing {

TEST_CASE("ranking figures and thresholds match worked examples", "[model]") {
  const RankingQuality quality = ranking_quality({{0.9, true}, {0.5, false}, {0.5, true}, {0.1, false}, {0.7, false}});
  CHECK(quality.auroc == Approx(4.5 / 6));
  CHECK(quality.average_precision == Approx((1 + 2.0 / 4) / 2));
  CHECK(std::isnan(ranking_quality({{1, false}}).auroc));
  CHECK(threshold_for_count({0.1, 0.9, 0.5, 0.3}, 2) == Approx(0.4));
  CHECK(threshold_for_count({0.1, 1.0}, 0) > 1);
  CHECK(threshold_for_count({0, 0, 0.5, 0, 0}, 2) == Approx(0.25));
  CHECK(threshold_for_count({0.5, 0.5, 0.5, 0.1}, 2) == Approx(0.3));
  CHECK(threshold_for_count({0, 0, 0}, 1) > 1);
}

TEST_CASE("the masked intensity ratio follows the paper, black and empty cases included", "[model]") {
  ImageF image({3, 4, 2, 2});
  Image<uint8_t> mask(image.rect);
  image.pixels = {0.9F, 0.1F, 0.2F, 0.3F};
  CHECK(std::isnan(masked_intensity_ratio(image, mask)));
  mask.pixels[0] = 2;
  CHECK(masked_intensity_ratio(image, mask) == Approx(4.5));
  image.pixels = {0.9F, 0, 0, 0};
  CHECK(masked_intensity_ratio(image, mask) == 0);
  mask.pixels = {1, 1, 1, 1};
  CHECK(masked_intensity_ratio(image, mask) == 0);
}

TEST_CASE("SSIM, PSNR and Pearson match scikit-image and NumPy", "[model]") {
  ImageF a({5, 9, 40, 23}), b = a;
  const std::vector<float> first = named_noise("a", a.pixels.size()), second = named_noise("b", a.pixels.size());
  PairSums sums, constant;
  for (size_t i = 0; i < first.size(); ++i) {
    a.pixels[i] = (first[i] + 1) / 2;
    b.pixels[i] = a.pixels[i] / 2 + (second[i] + 1) / 8;
    sums.add(a.pixels[i], b.pixels[i]);
    constant.add(a.pixels[i], 0.3);
  }
  CHECK(structural_similarity(a, b) == Approx(0.72636595).epsilon(1e-6));
  CHECK(peak_signal_to_noise_db(a, b) == Approx(13.8660952).epsilon(1e-6));
  CHECK(sums.pearson() == Approx(0.89174335).epsilon(1e-6));
  CHECK(std::isnan(constant.pearson()));
  CHECK(structural_similarity(a, a) == Approx(1));
}

}  // namespace scanstain::testing
