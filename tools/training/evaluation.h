#pragma once

#include "model/metrics.h"
#include "tools/training/stained_set.h"

// How a staining model compares with real stains. docs/evaluation.md defines the figures; those that the images
// cannot give are NaN.
namespace scanstain {

/// Real and virtual channels of one place, on [0, 1].
struct StainSample {
  std::string caption;
  ImageF nuclear;
  std::array<ImageF, 2> real, generated;
};

struct RegionCounts {
  std::string image;
  double x_um, y_um;
  int64_t cells = 0;
  std::array<int64_t, 2> real{}, called{};
  std::array<double, 2> expected{};  ///< 0 without a calibration.
};

struct StainFigures {
  double real_mir, mir, relative_mir, left_out_share;
  double pearson, psnr_db, ssim;
  RankingQuality ranking;
  double f1, count_bias, region_error;
  int64_t real_cells, called_cells;
  double auroc_among_t_cells = NAN, calibration_error = NAN, interval_coverage = NAN;
};

/// CD8's relative MIR on bare patches, for each thing that `e2` is given.
struct Replacements {
  int patches;
  double own, real, other_real, noise;
};

struct Evaluation {
  static constexpr double kRegionUm = 500;

  int64_t patches = 0, cells = 0;
  CellThresholds thresholds;
  std::string truth;
  std::array<StainFigures, 2> stains;
  std::vector<RegionCounts> regions;
  std::optional<Replacements> replacements;  ///< For mutual generators.
  std::vector<StainSample> samples;
};

/// For each stain, whether its threshold is set so that as many cells are called positive as really are. The
/// calibration is fitted with CD3's.
using Fitted = std::array<bool, 2>;

/// Throws if the parts show no tissue.
Evaluation evaluate_model(const StainedSet& set, const std::vector<Part>& parts, const Model& model,
                          const Model& nucleus_model, Fitted fitted, const EngineOptions& engine, ThreadPool& pool,
                          Progress& progress);

}  // namespace scanstain
