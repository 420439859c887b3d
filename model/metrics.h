#pragma once

#include <vector>

#include "common/image.h"

namespace scanstain {

struct ScoredCell {
  double score;
  bool positive;
};

struct RankingQuality {
  double auroc, average_precision;
};

/// Equal scores share a rank. Both figures are NaN unless there are positives and negatives.
RankingQuality ranking_quality(std::vector<ScoredCell> cells);

/// The threshold that `count` of the scores reach, halfway between neighbours, or the nearest count that equal scores
/// allow. Above 1 if the count is 0.
double threshold_for_count(std::vector<double> scores, size_t count);

/// The paper's masked intensity ratio: the mean inside the mask over the mean outside it. It is 0 where there is
/// nothing outside, and NaN where the mask is empty. The images cover the same pixels, here and below.
double masked_intensity_ratio(const ImageF& image, const Image<uint8_t>& mask);

/// For intensities on [0, 1]. Infinite if the images are the same.
double peak_signal_to_noise_db(const ImageF& a, const ImageF& b);

/// For intensities on [0, 1]: the mean over all 7 x 7 windows, with sample variances (Wang et al. 2004).
double structural_similarity(const ImageF& a, const ImageF& b);

/// Sums over pairs of values, from which their moments follow.
struct PairSums {
  double count = 0, a = 0, b = 0, aa = 0, bb = 0, ab = 0;

  void add(double first, double second) { add({1, first, second, first * first, second * second, first * second}); }
  void add(const PairSums& more, double times = 1);
  /// NaN if either side is constant.
  double pearson() const;
};

/// Objects matched at an intersection over union above one half.
struct ObjectMatches {
  int matched = 0, spurious = 0, missed = 0;

  void add(const Image<int>& found, const Image<int>& truth);
  double accuracy() const { return static_cast<double>(matched) / (matched + spurious + missed); }
};

}  // namespace scanstain
