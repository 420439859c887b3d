#include "firmware-host/report.h"

#include <iomanip>

#include "common/error.h"
#include "io/html_page.h"

namespace scanstain {
namespace {

using html::count_card, html::figure, html::table;

std::string css_colour(uint32_t colour) { return text('#', std::hex, std::setw(6), std::setfill('0'), colour); }

std::string key(int channel, const char* label) {
  return text(R"(<i style="background:)", css_colour(kChannelColours[channel]), R"("></i>)", label);
}

std::string per_mm2(const Holdings& held, int64_t Counts::* kind, double area_mm2) {
  const double density = held.density(kind, area_mm2);
  return std::isnan(density) ? "–" : grouped(density);
}

std::string counts_section(const Census& census, const std::optional<CellCalibration>& calibration) {
  const auto cells = [&](const char* label, int64_t Counts::* kind, std::optional<Stain> stain) {
    std::string detail = per_mm2(census, kind, census.tissue_mm2) + " per mm²";
    if (stain && calibration) {
      const auto [low, high] = calibration->spreads.at(*stain).interval(census.expected.at(*stain));
      const auto end = [&](int64_t count) {
        return grouped(static_cast<double>(std::min(count, census.counts.total)));
      };
      detail += text("<br>90% interval ", end(low), " to ", end(high));
    }
    return count_card(label, grouped(static_cast<double>(census.counts.*kind)), detail);
  };
  const auto [total, cd3, cd8] = census.counts;
  return text(R"(<div class="row">)", cells("Nuclei", &Counts::total, {}), cells("Predicted CD3+", &Counts::cd3, kCd3),
              cells("Predicted CD8+", &Counts::cd8, kCd8),
              count_card("CD8 / CD3", cd3 > 0 ? fixed(static_cast<double>(cd8) / static_cast<double>(cd3), 2) : "–",
                         "CD8+ cells are also CD3+"),
              count_card("Tissue", fixed(census.tissue_mm2, 2) + " mm²",
                         fixed(census.skipped_mm2, 2) + " mm² skipped as glass<br>" + fixed(census.flagged_mm2, 2) +
                             " mm² flagged"),
              "</div>\n",
              calibration ? "<p>The intervals hold for tissue like that on which the model was validated.</p>\n" : "");
}

std::string pictures_section(ReportPictures pictures, const SlideGrid& grid, const Census& census) {
  const double slide_px = static_cast<double>(grid.bounds.width) / pictures.overview.rect.width;
  for_each_pixel(pictures.overview.rect, [&](int x, int y) {
    if ((x + y) % 8 == 0 && census.quality.flagged_px(x * slide_px, (x + 1) * slide_px, y * slide_px) > 0)
      pictures.overview.at(x, y) = {255, 70, 70};
  });
  const std::string stains = key(0, "nuclei") + key(1, "virtual CD3") + key(2, "virtual CD8");
  std::string ramp;
  for (const uint32_t colour : kDensityColours) ramp += ',' + css_colour(colour);
  const auto [width_mm, height_mm] = grid.extent_at(1000);
  std::string page =
      text(R"(<h2>Whole slide</h2><div class="row">)",
           figure(pictures.overview, "Virtual stain",
                  text(fixed(width_mm, 2), " × ", fixed(height_mm, 2), " mm.", stains,
                       census.flagged_mm2 > 0 ? " Flagged tiles are hatched." : "")),
           figure(pictures.density, "CD3+ density",
                  text("Squares of ", census.bin_um, R"( µm: 0<i class="ramp" style="background:linear-gradient(90deg)",
                       ramp, R"css()"></i>)css", grouped(pictures.densest_per_mm2), " per mm²")),
           "</div>\n");
  if (census.counts.total == 0) return page;
  return text(page, R"(<h2>Where T cells are densest</h2><div class="row">)",
              figure(pictures.detail_nuclear, "Nuclear channel",
                     text(fixed(pictures.detail_side_um, 0), " µm wide, from pixel (", fixed(pictures.detail_x_px, 0),
                          ", ", fixed(pictures.detail_y_px, 0), ").")),
              figure(pictures.detail_cd3, "Virtual CD3", ""), figure(pictures.detail_cd8, "Virtual CD8", ""),
              figure(pictures.detail_cells, "Cells", key(0, "other") + key(1, "CD3+") + key(2, "CD3+ CD8+")),
              "</div>\n");
}

std::string regions_section(const RegionCensus& census) {
  constexpr size_t kMostRows = 50;
  const bool by_class = census.regions.size() > kMostRows;
  std::vector<std::vector<std::string>> rows{
      {by_class ? "Class" : "Region", "mm²", "Nuclei", "CD3+", "CD8+", "CD3+ per mm²", "CD8+ per mm²"}};
  for (const RegionCensus::Tally& tally : by_class ? census.classes : census.regions) {
    const auto count = [](int64_t cells) { return grouped(static_cast<double>(cells)); };
    const bool adds_class = !tally.classification.empty() && tally.classification != tally.name;
    const auto [total, cd3, cd8] = tally.counts;
    rows.push_back({tally.name + (adds_class ? " (" + tally.classification + ")" : ""), fixed(tally.area_mm2, 3),
                    count(total), count(cd3), count(cd8), per_mm2(tally, &Counts::cd3, tally.area_mm2),
                    per_mm2(tally, &Counts::cd8, tally.area_mm2)});
  }
  return html::grid("Regions", rows);
}

std::string scan_section(const ScanRecord& scan) {
  ModelCard rows{{"Frames", text(scan.frames_received, " received, ", scan.missing_frames.size(), " missing")}};
  for (size_t i = 0; scan.scenes.size() > 1 && i < scan.scenes.size(); ++i) {
    const auto [total, cd3, cd8] = scan.scenes[i].counts;
    rows.emplace_back("Scene " + scan.scenes[i].name, text(total, " nuclei, ", cd3, " CD3+, ", cd8, " CD8+"));
  }
  return table("Scan", rows);
}

std::string model_section(const char* role, const NetworkRunner& runner) {
  ModelCard rows = runner.model().card;
  rows.emplace_back("Run on", text(runner.backend().name(), ", ", precision_name(runner.precision())));
  rows.emplace_back("SHA-256", runner.model().sha256);
  return table(text(role, ": ", runner.model().name), rows);
}

}  // namespace

std::string make_report(const SlideDescription& slide, const Networks& networks, const SlideAnalysis& analysis,
                        const SlideStatistics& statistics, const Census& census, const ResultWriter& results) {
  std::string page = html::start(slide.name + (slide.file && slide.file->is_one_of_several
                                                   ? text(", scene ", slide.file->scene, ' ', slide.file->scene_name)
                                                   : ""),
                                 "CD3 and CD8 here are predicted from the nuclear stain, not measured.");
  for (const std::string& notice : slide.notices) page += html::notice(notice);
  page += counts_section(census, networks.stain.model().cell_thresholds.calibration);
  for (const auto& [heading, body] : networks.stain.model().card)
    if (heading == kCd8Heading) page += "<p>" + escape_html(body) + "</p>\n";
  if (!results.regions().regions.empty()) page += regions_section(results.regions());
  if (slide.scan) page += scan_section(*slide.scan);
  page += pictures_section(
      draw_report_pictures(analysis, census, results.pyramid(), networks.stain.model().cell_thresholds), slide.grid,
      census);
  page += table(
      "Input",
      {{"Image", text(slide.grid.bounds.width, " × ", slide.grid.bounds.height, " pixels of ", slide.grid.pixel_size_um,
                      " µm, ", slide.bits, " bits")},
       {"Nuclear channel", slide.channel_name.empty() ? "unnamed" : slide.channel_name},
       {"Intensities", statistics.has_signal ? text("background ", fixed(statistics.background, 0), "; stained pixels ",
                                                    fixed(statistics.mean, 1), " ± ", fixed(statistics.sigma, 1))
                                             : "no signal"},
       {"Median nucleus",
        census.counts.total > 0 ? fixed(census.quality.nucleus_diameter_um(), 1) + " µm wide" : "none"},
       {"Program", "scanstain " SCANSTAIN_VERSION}});
  return page + model_section("Staining model", networks.stain) + model_section("Nucleus model", networks.nuclei) +
         "</html>\n";
}

}  // namespace scanstain
