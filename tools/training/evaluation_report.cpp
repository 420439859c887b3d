#include "tools/training/evaluation_report.h"

#include "common/json.h"
#include "firmware-host/report_pictures.h"
#include "io/html_page.h"

namespace scanstain {
namespace {

struct Figure {
  const char *key, *label;
  double value;
  int decimals;
  bool is_share = false;

  std::string shown() const {
    return !std::isfinite(value) ? "n/a" : is_share ? fixed(100 * value, decimals) + '%' : fixed(value, decimals);
  }
};

std::vector<Figure> figures(const StainFigures& of) {
  return {{"relative_mir", "relative MIR", of.relative_mir, 2},
          {"left_out_share", "patches left out of it", of.left_out_share, 0, true},
          {"mir", "virtual MIR", of.mir, 2},
          {"real_mir", "real MIR", of.real_mir, 2},
          {"pearson", "Pearson", of.pearson, 3},
          {"psnr_db", "PSNR in dB", of.psnr_db, 1},
          {"ssim", "SSIM", of.ssim, 3},
          {"auroc", "AUROC", of.ranking.auroc, 3},
          {"average_precision", "average precision", of.ranking.average_precision, 3},
          {"auroc_among_t_cells", "AUROC among T cells", of.auroc_among_t_cells, 3},
          {"f1", "F1", of.f1, 3},
          {"real_cells", "really positive cells", static_cast<double>(of.real_cells), 0},
          {"called_cells", "cells called positive", static_cast<double>(of.called_cells), 0},
          {"count_bias", "count bias", of.count_bias, 1, true},
          {"region_error", "count error by region", of.region_error, 1, true},
          {"calibration_error", "calibration error", of.calibration_error, 1, true},
          {"interval_coverage", "regions within their intervals", of.interval_coverage, 0, true}};
}

std::string extent_sentence(const Evaluation& evaluation) {
  return text(grouped(static_cast<double>(evaluation.cells)), " cells, ", evaluation.patches,
              " patches of up to 256 pixels and ", evaluation.regions.size(), " regions of up to ",
              Evaluation::kRegionUm, " um. ", evaluation.truth);
}

Image<Rgb> tinted(const ImageF& levels, uint32_t colour) {
  Image<Rgb> picture(levels.rect);
  for (size_t i = 0; i < levels.pixels.size(); ++i) picture.pixels[i] = mix_lights({{colour, levels.pixels[i]}});
  return picture;
}

std::string regions_section(std::vector<RegionCounts> regions) {
  constexpr size_t kShown = 12;
  std::stable_sort(regions.begin(), regions.end(), [](const RegionCounts& a, const RegionCounts& b) {
    return std::abs(a.called[kCd3] - a.real[kCd3]) > std::abs(b.called[kCd3] - b.real[kCd3]);
  });
  std::vector<std::vector<std::string>> rows{
      {"Image", "From (µm)", "Cells", "Real CD3+", "Called", "Real CD8+", "Called"}};
  for (const RegionCounts& region : std::span(regions).first(std::min(kShown, regions.size())))
    rows.push_back({region.image, text(region.x_um, ", ", region.y_um), text(region.cells), text(region.real[kCd3]),
                    text(region.called[kCd3]), text(region.real[kCd8]), text(region.called[kCd8])});
  return html::grid("Regions with the largest CD3 count errors", rows);
}

}  // namespace

std::vector<std::vector<std::string>> figure_rows(const Evaluation& evaluation) {
  std::vector<std::vector<std::string>> rows{{"", "CD3", "CD8"}};
  const std::vector<Figure> cd3 = figures(evaluation.stains[kCd3]), cd8 = figures(evaluation.stains[kCd8]);
  for (size_t i = 0; i < cd3.size(); ++i) rows.push_back({cd3[i].label, cd3[i].shown(), cd8[i].shown()});
  return rows;
}

std::string replacement_sentence(const Replacements& replacements) {
  const auto shown = [](double value) { return Figure{"", "", value, 2}.shown(); };
  return text("CD8's relative MIR on ", replacements.patches, " patches is ", shown(replacements.own),
              " when e2 reads the generated CD3, ", shown(replacements.real), " with the real CD3, ",
              shown(replacements.other_real), " with another patch's, and ", shown(replacements.noise), " with noise.");
}

ModelCard card_entries(const Evaluation& evaluation) {
  ModelCard entries{{"Validated on", extent_sentence(evaluation)}};
  for (const Stain stain : kStains) {
    std::string sentence;
    for (const Figure& figure : figures(evaluation.stains.at(stain)))
      sentence += text(sentence.empty() ? "" : "; ", figure.label, ' ', figure.shown());
    entries.emplace_back(text("Validation, ", kChannelRoles.at(channel_of(stain))), sentence + '.');
  }
  constexpr double kLeastTellingAuroc = 0.75;
  if (const double auroc = evaluation.stains[kCd8].auroc_among_t_cells; auroc < kLeastTellingAuroc)
    entries.emplace_back(kCd8Heading,
                         text("This model can hardly tell CD8+ from other T cells: among them its AUROC is ",
                              fixed(auroc, 2), ", where chance is 0.5. Its CD8 count mostly follows its CD3 count."));
  if (evaluation.replacements) entries.emplace_back("Replacing CD3", replacement_sentence(*evaluation.replacements));
  return entries;
}

std::string evaluation_json(const Model& model, const Evaluation& evaluation) {
  Json json{{"format", "scanstain-evaluation"},
            {"version", kEvaluationFormatVersion},
            {"model", {{"name", model.name}, {"sha256", model.sha256}}},
            {"patches", evaluation.patches},
            {"cells", evaluation.cells},
            {"truth", evaluation.truth}};
  for (const Stain stain : kStains)
    for (const Figure& figure : figures(evaluation.stains.at(stain)))
      json[stain == kCd3 ? "cd3" : "cd8"][figure.key] =
          figure.decimals == 0 && !figure.is_share ? Json(std::llround(figure.value)) : Json(figure.value);
  if (const auto& replaced = evaluation.replacements)
    json["e2_input"] = {{"patches", replaced->patches},
                        {"generated", replaced->own},
                        {"real", replaced->real},
                        {"other_real", replaced->other_real},
                        {"noise", replaced->noise}};
  json["regions"] = Json::array();
  for (const RegionCounts& region : evaluation.regions)
    json["regions"].push_back({{"image", region.image},
                               {"x_um", region.x_um},
                               {"y_um", region.y_um},
                               {"cells", region.cells},
                               {"real_cd3", region.real[kCd3]},
                               {"called_cd3", region.called[kCd3]},
                               {"real_cd8", region.real[kCd8]},
                               {"called_cd8", region.called[kCd8]}});
  return json_text(json, 1) + '\n';
}

std::string samples_section(const std::string& heading, const std::vector<StainSample>& samples) {
  if (samples.empty()) return {};
  std::string markup = "<h2>" + escape_html(heading) + "</h2><p>Real and virtual stains are on the same scale.</p>\n";
  for (const StainSample& sample : samples)
    markup += text(R"(<div class="row strip">)",
                   html::figure(tinted(sample.nuclear, 0xFFFFFF), "Nuclei", escape_html(sample.caption)),
                   html::figure(tinted(sample.real[kCd3], kChannelColours[1]), "Real CD3", ""),
                   html::figure(tinted(sample.generated[kCd3], kChannelColours[1]), "Virtual CD3", ""),
                   html::figure(tinted(sample.real[kCd8], kChannelColours[2]), "Real CD8", ""),
                   html::figure(tinted(sample.generated[kCd8], kChannelColours[2]), "Virtual CD8", ""), "</div>\n");
  return markup;
}

std::string evaluation_sections(const Evaluation& evaluation) {
  std::string markup = text(html::grid("Against the real stains", figure_rows(evaluation)), "<p>",
                            escape_html(extent_sentence(evaluation)), "</p>\n");
  if (evaluation.replacements)
    markup += text("<h2>Does CD8 use the generated CD3?</h2><p>",
                   escape_html(replacement_sentence(*evaluation.replacements)), "</p>\n");
  return markup + samples_section("Patches drawn at random, first from those with CD8+ cells", evaluation.samples) +
         regions_section(evaluation.regions);
}

std::string evaluation_page(const Model& model, const Evaluation& evaluation) {
  ModelCard rows = model.card;
  rows.emplace_back("SHA-256", model.sha256);
  return html::start("Evaluation of " + model.name,
                     "The model was run as the device runs it, with its own thresholds.") +
         evaluation_sections(evaluation) + html::table("The model's card", rows) + "</html>\n";
}

}  // namespace scanstain
