#include "tools/training/evaluation.h"

#include "common/error.h"
#include "model/architectures.h"
#include "tools/training/calibration_fit.h"

namespace scanstain {
namespace {

constexpr size_t kShownSamples = 6, kReplacedPatches = 128;

/// The mean of the finite values.
struct Mean {
  double sum = 0, count = 0;

  void add(double value) {
    if (std::isfinite(value)) sum += value, count += 1;
  }
  double value() const { return count > 0 ? sum / count : NAN; }
};

struct PatchFigures {
  double real_mir, mir, psnr_db, ssim;
  PairSums sums;
};

using PatchKey = std::tuple<int, int, int>;  // image, y, x

struct Findings {
  std::map<PatchKey, std::array<PatchFigures, 2>> patches;
  std::vector<JudgedCell> cells;
  /// A choice that owes nothing to the model: whole patches with CD8+ cells first, and then by a hash of their places.
  std::map<std::tuple<bool, bool, uint32_t, PatchKey>, VirtualPatch> chosen;
};

ImageF read_clipped(const StainedSet& set, int image, int channel, const Rect& rect) {
  ImageF plane = set.read(image, channel, rect);
  for (float& value : plane.pixels) value = std::min(value, 1.F);
  return plane;
}

PatchFigures compare(const ImageF& real, const ImageF& generated, const Image<uint8_t>& mask) {
  PatchFigures figures{masked_intensity_ratio(real, mask), masked_intensity_ratio(generated, mask),
                       peak_signal_to_noise_db(real, generated), structural_similarity(real, generated)};
  for (size_t i = 0; i < real.pixels.size(); ++i) figures.sums.add(real.pixels[i], generated.pixels[i]);
  return figures;
}

void add_patch(const StainedSet& set, const VirtualPatch& patch, std::mutex& mutex, Findings& findings) {
  const Rect& rect = patch.stains[kCd3].rect;
  std::array<PatchFigures, 2> figures;
  for (const Stain stain : kStains)
    figures.at(stain) =
        compare(read_clipped(set, patch.image, channel_of(stain), rect), patch.stains.at(stain), patch.masks.at(stain));
  const PatchKey key{patch.image, rect.y, rect.x};
  const std::lock_guard lock(mutex);
  findings.patches[key] = figures;
  findings.chosen[{!(figures[kCd8].real_mir > 0), std::min(rect.width, rect.height) < kPaperPatchPx,
                   hashed_bits(hashed_bits(patch.image, rect.y), rect.x), key}] = patch;
  if (findings.chosen.size() > kReplacedPatches) findings.chosen.erase(std::prev(findings.chosen.end()));
}

void add_pixel_figures(const Findings& findings, Stain stain, StainFigures& result) {
  Mean real_mir, mir, relative_mir, psnr_db, ssim;
  PairSums sums;
  for (const auto& [key, both] : findings.patches) {
    const PatchFigures& patch = both.at(stain);
    real_mir.add(patch.real_mir);
    mir.add(patch.mir);
    relative_mir.add(patch.mir / patch.real_mir);
    psnr_db.add(patch.psnr_db);
    ssim.add(patch.ssim);
    sums.add(patch.sums);
  }
  result = {real_mir.value(),     mir.value(),
            relative_mir.value(), 1 - relative_mir.count / static_cast<double>(findings.patches.size()),
            sums.pearson(),       psnr_db.value(),
            ssim.value()};
}

std::array<bool, 2> calls(const JudgedCell& cell, const CellThresholds& thresholds) {
  const bool cd3 = cell.scores[kCd3] >= thresholds.cd3;
  return {cd3, cd3 && cell.scores[kCd8] >= thresholds.cd8};
}

double chance_of(const JudgedCell& cell, const CellThresholds& thresholds, Stain stain) {
  const auto& calibration = thresholds.calibration;
  return calibration ? calibration->probabilities(cell.scores[kCd3], cell.scores[kCd8]).at(stain) : 0;
}

void fit_threshold(const std::vector<JudgedCell>& cells, Stain stain, CellThresholds& thresholds) {
  std::vector<double> scores;
  size_t positives = 0;
  for (const JudgedCell& cell : cells) {
    positives += cell.positive.at(stain) ? 1 : 0;
    if (stain == kCd3 || calls(cell, thresholds)[kCd3]) scores.push_back(cell.scores.at(stain));
  }
  (stain == kCd3 ? thresholds.cd3 : thresholds.cd8) = threshold_for_count(std::move(scores), positives);
}

std::vector<RegionCounts> count_regions(const StainedSet& set, const std::vector<JudgedCell>& cells,
                                        const CellThresholds& thresholds, double side_um) {
  std::map<PatchKey, RegionCounts> regions;
  for (const JudgedCell& cell : cells) {
    const StainedSet::Member& member = set.members[cell.image];
    const int column = floor_int(cell.x_px * set.pixel_um / side_um);
    const int row = floor_int(cell.y_px * set.pixel_um / side_um);
    RegionCounts& region = regions[{set.is_patches() ? member.slide : cell.image, row, column}];
    if (region.cells++ == 0) region = {member.name, column * side_um, row * side_um, 1};
    for (const Stain stain : kStains) {
      region.real.at(stain) += cell.positive.at(stain) ? 1 : 0;
      region.expected.at(stain) += chance_of(cell, thresholds, stain);
      region.called.at(stain) += calls(cell, thresholds).at(stain) ? 1 : 0;
    }
  }
  std::vector<RegionCounts> result;
  result.reserve(regions.size());
  for (auto& [key, region] : regions) result.push_back(std::move(region));
  return result;
}

void fit_calibration(const StainedSet& set, const std::vector<JudgedCell>& cells, CellThresholds& thresholds) {
  thresholds.calibration = fit_probabilities(cells);
  if (!thresholds.calibration) return;
  std::vector<std::vector<RegionCounts>> by_size;
  for (const double side_um : {333, 1000, 3000}) by_size.push_back(count_regions(set, cells, thresholds, side_um));
  thresholds.calibration->spreads = {fit_spread(by_size, kCd3), fit_spread(by_size, kCd8)};
}

void add_calibration_figures(const std::vector<JudgedCell>& cells, const Evaluation& evaluation, Stain stain,
                             StainFigures& result) {
  const auto& calibration = evaluation.thresholds.calibration;
  if (!calibration || result.real_cells == 0) return;
  std::array<double, 11> excesses{};  // of the probabilities over the truth, for each tenth
  for (const JudgedCell& cell : cells) {
    const double chance = chance_of(cell, evaluation.thresholds, stain);
    excesses.at(floor_int(10 * chance)) += chance - (cell.positive.at(stain) ? 1 : 0);
  }
  result.calibration_error = 0;
  for (const double excess : excesses)
    result.calibration_error += std::abs(excess) / static_cast<double>(result.real_cells);
  Mean covered;
  for (const RegionCounts& region : evaluation.regions) {
    const auto [low, high] = calibration->spreads.at(stain).interval(region.expected.at(stain));
    covered.add(region.real.at(stain) >= low && region.real.at(stain) <= high ? 1 : 0);
  }
  result.interval_coverage = covered.value();
}

void add_cell_figures(const std::vector<JudgedCell>& cells, const Evaluation& evaluation, Stain stain,
                      StainFigures& result) {
  std::vector<ScoredCell> scored, t_cells;
  double right = 0, real = 0, called = 0, miscounted = 0;
  for (const JudgedCell& cell : cells) {
    scored.push_back({cell.scores.at(stain), cell.positive.at(stain)});
    if (stain == kCd8 && cell.positive[kCd3]) t_cells.push_back(scored.back());
    right += cell.positive.at(stain) && calls(cell, evaluation.thresholds).at(stain) ? 1 : 0;
  }
  for (const RegionCounts& region : evaluation.regions) {
    real += static_cast<double>(region.real.at(stain));
    called += static_cast<double>(region.called.at(stain));
    miscounted += static_cast<double>(std::abs(region.called.at(stain) - region.real.at(stain)));
  }
  result.ranking = ranking_quality(std::move(scored));
  result.auroc_among_t_cells = ranking_quality(std::move(t_cells)).auroc;
  result.f1 = real > 0 ? 2 * right / (real + called) : NAN;
  result.count_bias = real > 0 ? called / real - 1 : NAN;
  result.region_error = real > 0 ? miscounted / real : NAN;
  result.real_cells = std::llround(real);
  result.called_cells = std::llround(called);
}

Replacements replace_cd3(const StainedSet& set, const Findings& findings, const Network& network,
                         const EngineOptions& engine, Progress& progress) {
  const Network replaceable = with_replaceable_cd3(network);
  const auto plan = candidate_backends(engine).front()->plan(replaceable, {1, kPaperPatchPx, kPaperPatchPx, 2});
  const auto session = plan->open_session(engine.threads);
  const auto window_of = [](const VirtualPatch& patch) {
    return Rect{patch.stains[kCd3].rect.x, patch.stains[kCd3].rect.y, kPaperPatchPx, kPaperPatchPx};
  };
  Mean own, real, other_real, noise;
  progress.begin("replacing CD3", std::ssize(findings.chosen));
  const VirtualPatch* other = &findings.chosen.rbegin()->second;
  for (const auto& entry : findings.chosen) {
    const VirtualPatch& patch = entry.second;
    const Rect window = window_of(patch), rect = patch.stains[kCd3].rect;
    const ImageF nuclear = read_clipped(set, patch.image, kNuclearChannel, window);
    const double real_mir =
        masked_intensity_ratio(read_clipped(set, patch.image, channel_of(kCd8), rect), patch.masks[kCd8]);
    // Adds the result to a mean, and returns the generator's own CD3.
    const auto run = [&](const ImageF& cd3, Mean& mean) {
      for (size_t i = 0; i < nuclear.pixels.size(); ++i) {
        session->input()[2 * i] = nuclear.pixels[i];
        session->input()[2 * i + 1] = cd3.pixels[i];
      }
      const std::span<const float> output = session->run({2, -1});
      std::array stains{ImageF(window), ImageF(window)};
      for (size_t i = 0; i < output.size(); ++i) stains.at(i % 2).pixels[i / 2] = (output[i] + 1) / 2;
      mean.add(masked_intensity_ratio(stains[kCd8].cropped(rect), patch.masks[kCd8]) / real_mir);
      return stains[kCd3];
    };
    if (real_mir > 0) {
      run(run(read_clipped(set, patch.image, channel_of(kCd3), window), real), own);
      if (other != &patch) run(read_clipped(set, other->image, channel_of(kCd3), window_of(*other)), other_real);
      ImageF normal(window);
      Random random(std::get<2>(entry.first));
      for (float& value : normal.pixels) value = (random.bell() + 1) / 2;
      run(normal, noise);
    }
    other = &patch;
    progress.advance(1);
  }
  return {static_cast<int>(own.count), own.value(), real.value(), other_real.value(), noise.value()};
}

}  // namespace

Evaluation evaluate_model(const StainedSet& set, const std::vector<Part>& parts, const Model& model,
                          const Model& nucleus_model, Fitted fitted, const EngineOptions& engine, ThreadPool& pool,
                          Progress& progress) {
  Findings findings;
  std::mutex mutex;
  const StainVisitor visitor{[&](const VirtualPatch& patch) { add_patch(set, patch, mutex, findings); },
                             [&](const std::vector<JudgedCell>& cells) {
                               const std::lock_guard lock(mutex);
                               findings.cells.insert(findings.cells.end(), cells.begin(), cells.end());
                             }};
  set.stain(parts, model, nucleus_model, engine, visitor, pool, progress);
  if (findings.patches.empty()) throw Error("the images show no tissue to measure the model on");

  // The workers deliver them in any order, and sums must not depend on it.
  std::ranges::sort(findings.cells, {},
                    [](const JudgedCell& cell) { return std::tuple(cell.image, cell.y_px, cell.x_px); });
  Evaluation result{std::ssize(findings.patches), std::ssize(findings.cells), model.cell_thresholds,
                    set.truth(model.cell_thresholds)};
  for (const Stain stain : kStains)
    if (fitted.at(stain)) fit_threshold(findings.cells, stain, result.thresholds);
  if (fitted[kCd3]) fit_calibration(set, findings.cells, result.thresholds);
  result.regions = count_regions(set, findings.cells, result.thresholds, Evaluation::kRegionUm);
  for (const Stain stain : kStains) {
    add_pixel_figures(findings, stain, result.stains.at(stain));
    add_cell_figures(findings.cells, result, stain, result.stains.at(stain));
    add_calibration_figures(findings.cells, result, stain, result.stains.at(stain));
  }
  if (second_encoder_tensor(model.network.graph))
    result.replacements = replace_cd3(set, findings, model.network, engine, progress);
  for (const auto& entry : findings.chosen) {
    if (result.samples.size() == kShownSamples) break;
    const VirtualPatch& patch = entry.second;
    const Rect& rect = patch.stains[kCd3].rect;
    const auto real = [&](int channel) { return read_clipped(set, patch.image, channel, rect); };
    result.samples.push_back(
        {text(set.members[patch.image].name, ", ", std::lround(rect.width * set.pixel_um), " µm wide"),
         real(kNuclearChannel),
         {real(channel_of(kCd3)), real(channel_of(kCd8))},
         patch.stains});
  }
  return result;
}

}  // namespace scanstain
