#include "firmware-host/report.h"

#include <iomanip>

#include "common/error.h"

namespace scanstain {
namespace {

constexpr const char* kHead = R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body{font:16px/1.45 system-ui,sans-serif;color:#1c2330;max-width:1180px;margin:2rem auto;padding:0 1rem}
h1{font-size:1.6rem;margin:0;overflow-wrap:anywhere}h2{font-size:1.15rem;margin:2rem 0 .6rem}
p{margin:.3rem 0;color:#4a5568}.notice{background:#fff4d6;border-left:4px solid #e09b00;padding:.5rem .8rem;color:#1c2330}
.row{display:flex;flex-wrap:wrap;gap:1rem;margin-top:1rem}.row>*{flex:1 1 260px;margin:0;min-width:0}
.row>.count{flex-basis:170px;background:#f1f4f8;border-radius:8px;padding:.7rem 1rem}.count b{display:block;font-size:1.7rem}
img{width:100%;max-height:85vh;object-fit:contain;display:block;background:#000}
small,figcaption{color:#4a5568;font-size:.88rem}figcaption{margin-top:.3rem}
i{display:inline-block;width:.8em;height:.8em;margin:0 .25em 0 .5em}i.ramp{width:9em;margin:0 .4em}
table{border-collapse:collapse;width:100%}th,td{text-align:left;vertical-align:top;padding:.3rem .8rem .3rem 0;
border-top:1px solid #e2e8f0;overflow-wrap:anywhere}th{width:11rem}
</style>
)";

std::string fixed(double value, int decimals) { return text(std::fixed, std::setprecision(decimals), value); }

std::string grouped(double value) {
  std::string digits = fixed(value, 0);
  for (auto position = std::ssize(digits) - 3; position > 0; position -= 3) digits.insert(position, ",");
  return digits;
}

std::string css_colour(uint32_t colour) { return text('#', std::hex, std::setw(6), std::setfill('0'), colour); }

std::string key(int channel, const char* label) {
  return text(R"(<i style="background:)", css_colour(kChannelColours[channel]), R"("></i>)", label);
}

std::string count_card(const char* label, const std::string& value, const std::string& detail) {
  return text(R"(<div class="count">)", label, "<b>", value, "</b><small>", detail, "</small></div>\n");
}

std::string figure(const Image<Rgb>& picture, const char* description, const std::string& caption) {
  return text(R"(<figure><img alt=")", description, R"(" src=")", png_data_url(picture), R"("><figcaption>)",
              description, ". ", caption, "</figcaption></figure>\n");
}

std::string counts_section(const Census& census) {
  const auto cells = [&](const char* label, int64_t count) {
    const auto value = static_cast<double>(count);
    return count_card(label, grouped(value),
                      census.tissue_mm2 > 0 ? grouped(value / census.tissue_mm2) + " per mm²" : "");
  };
  const auto [total, cd3, cd8] = census.counts;
  return text(R"(<div class="row">)", cells("Nuclei", total), cells("Predicted CD3+", cd3),
              cells("Predicted CD8+", cd8),
              count_card("CD8 / CD3", cd3 > 0 ? fixed(static_cast<double>(cd8) / static_cast<double>(cd3), 2) : "–",
                         "CD8+ cells are also CD3+"),
              count_card("Tissue", fixed(census.tissue_mm2, 2) + " mm²",
                         fixed(census.skipped_mm2, 2) + " mm² skipped as glass"),
              "</div>\n");
}

std::string pictures_section(const ReportPictures& pictures, const SlideGrid& grid, const Census& census) {
  const std::string stains = key(0, "nuclei") + key(1, "virtual CD3") + key(2, "virtual CD8");
  std::string ramp;
  for (const uint32_t colour : kDensityColours) ramp += ',' + css_colour(colour);
  const auto [width_mm, height_mm] = grid.extent_at(1000);
  std::string html = text(
      R"(<h2>Whole slide</h2><div class="row">)",
      figure(pictures.overview, "Virtual stain", text(fixed(width_mm, 2), " × ", fixed(height_mm, 2), " mm.", stains)),
      figure(pictures.density, "CD3+ density",
             text("Squares of ", census.bin_um, R"( µm: 0<i class="ramp" style="background:linear-gradient(90deg)",
                  ramp, R"css()"></i>)css", grouped(pictures.densest_per_mm2), " per mm²")),
      "</div>\n");
  if (census.counts.total == 0) return html;
  return text(html, R"(<h2>Where T cells are densest</h2><div class="row">)",
              figure(pictures.detail_nuclear, "Nuclear channel",
                     text(fixed(pictures.detail_side_um, 0), " µm wide, from pixel (", fixed(pictures.detail_x_px, 0),
                          ", ", fixed(pictures.detail_y_px, 0), ").")),
              figure(pictures.detail_cd3, "Virtual CD3", ""), figure(pictures.detail_cd8, "Virtual CD8", ""),
              figure(pictures.detail_cells, "Cells", key(0, "other") + key(1, "CD3+") + key(2, "CD3+ CD8+")),
              "</div>\n");
}

std::string table(const std::string& heading, const ModelCard& rows) {
  std::string html = "<h2>" + escape_html(heading) + "</h2><table>\n";
  for (const auto& [name, value] : rows)
    html += text("<tr><th>", escape_html(name), "</th><td>", escape_html(value), "</td></tr>\n");
  return html + "</table>\n";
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
                        const SlideStatistics& statistics, const Census& census, const PyramidWriter& pyramid) {
  std::string html =
      text(kHead, "<title>", escape_html(slide.name), " – scanstain</title>\n<h1>", escape_html(slide.name),
           "</h1>\n<p>CD3 and CD8 here are predicted from the nuclear stain, not measured. "
           "For research use only.</p>\n");
  for (const std::string& notice : slide.notices) html += text(R"(<p class="notice">)", escape_html(notice), "</p>\n");
  html += counts_section(census);
  if (slide.scan) html += scan_section(*slide.scan);
  html += pictures_section(draw_report_pictures(analysis, census, pyramid, networks.stain.model().cell_thresholds),
                           slide.grid, census);
  html += table("Input", {{"Image", text(slide.grid.bounds.width, " × ", slide.grid.bounds.height, " pixels of ",
                                         slide.grid.pixel_size_um, " µm, ", slide.bits, " bits")},
                          {"Nuclear channel", slide.channel_name.empty() ? "unnamed" : slide.channel_name},
                          {"Intensities", statistics.has_signal ? text("background ", fixed(statistics.background, 0),
                                                                       "; stained pixels ", fixed(statistics.mean, 1),
                                                                       " ± ", fixed(statistics.sigma, 1))
                                                                : "no signal"},
                          {"Program", "scanstain " SCANSTAIN_VERSION}});
  return html + model_section("Staining model", networks.stain) + model_section("Nucleus model", networks.nuclei) +
         "</html>\n";
}

}  // namespace scanstain
