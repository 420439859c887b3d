#include "firmware-host/summary.h"

#include <ctime>
#include <iomanip>

#include "common/json.h"
#include "model/model_file.h"

namespace scanstain {
namespace {

Json ratio(int64_t count, double whole) { return whole > 0 ? Json(static_cast<double>(count) / whole) : Json(); }

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  return text(std::put_time(gmtime_r(&now, &parts), "%FT%TZ"));
}

Json describe(const NetworkRunner& runner, const SlideStatistics& statistics) {
  const Model& model = runner.model();
  const IntensityRange range = statistics.range(model.range_rule);
  return {{"name", model.name},
          {"sha256", model.sha256},
          {"pixel_size_um", model.pixel_size_um},
          {"normalisation", rule_name(model.range_rule)},
          {"input_range", statistics.has_signal ? Json{range.low, range.high} : Json()},
          {"backend", runner.backend().name()},
          {"precision", precision_name(runner.precision())}};
}

}  // namespace

std::string make_summary(const SlideDescription& slide, const Networks& networks, const SlideStatistics& statistics,
                         const Census& census) {
  const auto [total, cd3, cd8] = census.counts;
  const CellThresholds& thresholds = networks.stain.model().cell_thresholds;
  const Json fit{{"background", statistics.background},
                 {"noise", statistics.noise},
                 {"mean", statistics.mean},
                 {"sigma", statistics.sigma}};
  const Json summary{{"format_version", kResultFormatVersion},
                     {"cells", {{"total", total}, {"cd3", cd3}, {"cd8", cd8}}},
                     {"cells_per_mm2",
                      {{"total", ratio(total, census.tissue_mm2)},
                       {"cd3", ratio(cd3, census.tissue_mm2)},
                       {"cd8", ratio(cd8, census.tissue_mm2)}}},
                     {"cd8_over_cd3", ratio(cd8, static_cast<double>(cd3))},
                     {"tissue_area_mm2", census.tissue_mm2},
                     {"skipped_area_mm2", census.skipped_mm2},
                     {"thresholds",
                      {{"cd3", thresholds.cd3 * VirtualStain::kWhite},
                       {"cd8", thresholds.cd8 * VirtualStain::kWhite},
                       {"radius_um", thresholds.radius_um}}},
                     {"statistics", statistics.has_signal ? fit : Json()},
                     {"synthetic", slide.synthetic},
                     {"notices", slide.notices},
                     {"provenance",
                      {{"program", "scanstain " SCANSTAIN_VERSION},
                       {"finished", utc_now()},
                       {"input",
                        {{"name", slide.name},
                         {"channel", slide.channel_name},
                         {"width", slide.grid.bounds.width},
                         {"height", slide.grid.bounds.height},
                         {"bits", slide.bits},
                         {"pixel_size_um", slide.grid.pixel_size_um}}},
                       {"stain_model", describe(networks.stain, statistics)},
                       {"nucleus_model", describe(networks.nuclei, statistics)}}}};
  return json_text(summary, 2) + '\n';
}

}  // namespace scanstain
