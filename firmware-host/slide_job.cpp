#include "firmware-host/slide_job.h"

#include "firmware-host/report.h"
#include "firmware-host/summary.h"
#include "io/html_page.h"

namespace scanstain {

namespace {

/// By checksum alone, since XML cannot hold every name.
SlideDescription naming_models(SlideDescription slide, const Networks& networks) {
  slide.made_with = text("Virtual channels by the model with SHA-256 ", networks.stain.model().sha256, '.');
  return slide;
}

}  // namespace

SlideJob::SlideJob(SlideDescription slide, Networks& networks, const Path& folder, std::vector<Path> inputs)
    : slide_(naming_models(std::move(slide), networks)),
      networks_(networks),
      files_(folder, std::move(inputs)),
      results_(files_, slide_),
      working_(slide_.grid, networks.finest_pixel_um(), files_.folder()) {}

void SlideJob::add_block(const Image16& block) {
  working_.add_block(block);
  results_.write_nuclear(block);
}

void SlideJob::add_empty_block(const Rect& block) {
  working_.add_empty_block(block);
  results_.write_empty_nuclear(block);
}

void SlideJob::add_slide(const Slide& slide, int channel, ThreadPool& pool, Progress& progress) {
  working_.add_slide(slide, channel, pool, progress, [&](const Image16& block) { results_.write_nuclear(block); });
}

void SlideJob::trim(const Rect& bounds) {
  slide_.grid.bounds = bounds;
  slide_.is_open_ended = false;
  working_.trim(bounds);
  results_.trim(slide_);
  for (SlideAnalysis& analysis : analyses_) {
    analysis.stains.trim();
    analysis.nuclei.trim();
  }
  if (not_shown_) not_shown_->trim(analyses_.front().nuclei.tiles());
}

void SlideJob::fix_normalisation(const Normalisation& normalisation, std::string source) {
  select_analysis(normalisation);
  analyses_.erase(std::next(analyses_.begin()), analyses_.end());
  fixed_ = normalisation;
  normalisation_source_ = std::move(source);
}

void SlideJob::update_normalisation() {
  constexpr int kGrowthPercent = 2;
  if (is_normalisation_fixed()) return;
  const int blocks = working_.added_block_count();
  if (blocks == working_.block_count()) {
    fix_normalisation(own_normalisation(working_), "slide");
  } else if (100 * blocks >= (100 + kGrowthPercent) * estimated_from_blocks_ + 100) {
    estimated_from_blocks_ = blocks;
    select_analysis(own_normalisation(working_));
  }
}

void SlideJob::select_analysis(Normalisation normalisation) {
  constexpr size_t kKeptAnalyses = 3;
  if (networks_.stain.model().range_rule != RangeRule::kFromMean &&
      networks_.nuclei.model().range_rule != RangeRule::kFromMean)
    normalisation.levels.mean = normalisation.levels.background;  // unused, so no reason to redo anything
  const auto kept = std::ranges::find_if(
      analyses_, [&](const SlideAnalysis& other) { return other.nuclear.normalisation == normalisation; });
  if (kept == analyses_.end()) {
    if (analyses_.size() == kKeptAnalyses) analyses_.pop_back();
    analyses_.emplace_front(NormalisedImage(working_, normalisation), networks_, files_.folder());
  } else if (kept != analyses_.begin()) {
    analyses_.splice(analyses_.begin(), analyses_, kept);
  } else {
    return;
  }
  not_shown_.emplace(analyses_.front().nuclei.tiles());
}

bool SlideJob::advance(ThreadPool& pool, Progress& progress, const Listener& listener) {
  update_normalisation();
  if (!not_shown_) return false;
  SlideAnalysis& analysis = analyses_.front();
  const bool is_final = is_normalisation_fixed();
  // After a new estimate, the scan's front comes before redoing its start. Final tables are written from the top.
  const Quota quota{2 * pool.workers(), !is_final};
  bool worked = analysis.advance(pool, progress, quota);

  const auto number = [&](TileIndex tile) { return tile.row * analysis.nuclei.tiles().width + tile.column; };
  const std::vector<TileIndex> tiles =
      not_shown_->take(quota.times(16), [&](TileIndex tile) { return analysis.is_measurable(number(tile)); });
  pool.run(static_cast<int>(tiles.size()), [&](int index, int) { listener(analysis, number(tiles[index]), is_final); });
  if (is_final) worked |= results_.advance(analysis, pool, progress, quota);
  return worked || !tiles.empty();
}

Census SlideJob::finish(ThreadPool& pool, Progress& progress) {
  update_normalisation();
  SlideAnalysis& analysis = analyses_.front();
  analysis.advance(pool, progress);
  results_.advance(analysis, pool, progress, {});
  const Census& census = results_.finish(analysis, pool, progress);

  if (!fixed_->levels.has_signal)
    slide_.notices.emplace_back("No tissue was found: the channel shows only glass or noise.");
  for (const QualityWarning& warning : census.quality.warnings()) slide_.notices.push_back(warning.message);
  if (results_.outlines_only_t_cells() && slide_.results.outlines != Outlines::kTCells)
    slide_.notices.push_back(text(
        "The slide has over ", grouped(kMostOutlines), " cells, so cells.geojson has the T cells alone; ",
        slide_.results.outlines == Outlines::kAuto ? "--outlines all gives" : "all-cells.geojson has", " every one."));
  const std::vector<RegionCensus::Tally>& regions = results_.regions().regions;
  if (const auto outside = std::ranges::count_if(regions, [](const auto& one) { return one.area_mm2 == 0; });
      outside > 0)
    slide_.notices.push_back(text(outside, " region(s) have no area on the slide."));
  if (!regions.empty())
    files_.create(kRegionTableName)
        .append(make_region_table(results_.regions(), networks_.stain.model().cell_thresholds));
  files_.create(kQualityTableName).append(census.quality.table());
  const SlideStatistics statistics = fit_statistics(working_.survey());
  files_.create("report.html").append(make_report(slide_, networks_, analysis, statistics, census, results_));
  files_.create("summary.json")
      .append(make_summary(slide_, networks_, statistics, *fixed_, normalisation_source_, census, results_));
  progress.advance(0);  // a last chance to cancel
  files_.commit();
  for (const std::string& notice : slide_.notices) progress.note(notice);
  return census;
}

}  // namespace scanstain
