#pragma once

#include "common/image.h"

namespace scanstain {

/// How two frames agree where the stage says that they overlap.
struct Seam {
  enum Kind { kBlank, kMatched, kUnmatched };

  Kind kind = kBlank;  ///< Blank where there is too little overlap or tissue to tell.
  int dx = 0, dy = 0;  ///< If matched: what the second shows at (x, y), the first shows at (x + dx, y + dy).
};

struct SeamTally {
  int matched = 0, unmatched = 0, largest_shift_px = 0;

  void add(const Seam& seam);
};

/// Both images are the overlap. Shifts of up to 12 um or 16 pixels are found, but no more than half of the overlap.
Seam register_seam(const Image16& first, const Image16& second, double pixel_size_um);

/// The parts of the two overlaps that show the same, binned and with their corners at the origin.
std::pair<ImageF, ImageF> aligned_overlaps(const Image16& first, const Image16& second, const Seam& seam, int binning);

/// The power of two that brings pixels near 2 um, where nuclei stand out and noise does not.
int nuclear_binning(const Rect& overlap, double pixel_size_um);

/// Sums for comparing two images.
struct PairedMoments {
  double count = 0, first = 0, second = 0, first_squares = 0, second_squares = 0, products = 0;

  /// Of `a` at (x + dx, y + dy) and `b` at (x, y), for the pixels of `rect` that both have.
  PairedMoments(const ImageF& a, const ImageF& b, const Rect& rect, int dx = 0, int dy = 0);
  double first_variance() const { return (first_squares - first * first / count) / count; }
  double second_variance() const { return (second_squares - second * second / count) / count; }
  /// Zero if either is flat.
  double correlation() const;
};

}  // namespace scanstain
