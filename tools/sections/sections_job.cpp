#include "tools/sections/sections_job.h"

#include "common/letter_case.h"
#include "firmware-host/slide_analysis.h"
#include "io/label_image.h"
#include "io/output_files.h"
#include "model/model_file.h"
#include "sections/structure_file.h"
#include "tools/sections/glomerulus_finder.h"

namespace scanstain {
namespace {

NetworkRunner glomerulus_runner(const Path& model, const EngineOptions& engine, Progress& progress) {
  return {checked_kind(chosen_model(model, ModelKind::kGlomeruli), ModelKind::kGlomeruli, "--model"), engine, progress};
}

const ColourSlide& brightfield_of(const Section& section, const char* remedy) {
  if (section.colours() == nullptr) throw Error(section.name, " is not a brightfield picture in colour, ", remedy);
  return *section.colours();
}

/// The section's grid, for an image that is made from it.
SlideInfo grid_of(const Section& section) {
  SlideInfo info = section.info;
  if (section.reading.pixel_size_um) info.pixel_size_um = info.pixel_height_um = section.reading.pixel_size_um;
  return info;
}

}  // namespace

Analysis analyse_sections(const SectionsJob& job, const Path& scratch_folder, Progress& progress) {
  ThreadPool pool(job.engine.threads);
  const StainVectors vectors = stain_vectors(job.vectors);
  Stack stack;
  std::optional<NetworkRunner> runner;
  for (size_t i = 0; i < job.sections.size(); ++i) {
    PlacedSection& placed = stack.emplace_back(PlacedSection{open_section(job.sections[i], vectors, progress)});
    placed.pixel_size_um = placed.section->pixel_size_um();
    if (!job.structures[i].empty()) {
      placed.structures = read_structures(job.structures[i], placed.section->info.bounds(),
                                          {job.centroid_diameter_um / placed.pixel_size_um, job.structure_class}, pool);
      continue;
    }
    brightfield_of(*placed.section, "so its glomeruli cannot be found; give them with --structures");
    if (!runner) runner.emplace(glomerulus_runner(job.model, job.engine, progress));
  }
  Panel panel(stack, job.reference);
  Analysis analysis{std::move(stack), std::move(panel), job.matching, job.neighbourhood_um};
  register_stack(analysis, job.are_aligned, pool, progress);
  for (size_t i = 0; i < job.sections.size(); ++i)
    if (PlacedSection& placed = analysis.stack[i]; job.structures[i].empty())
      placed.structures =
          find_glomeruli(*placed.section->colours(), placed.pixel_size_um, *runner, scratch_folder, pool, progress);
  measure_stack(analysis, job.matches, job.truth, pool, progress);
  for (const std::string& notice : analysis.notices) progress.note(notice);
  return analysis;
}

size_t write_analysis(const SectionsJob& job, const Path& folder, Progress& progress) {
  std::vector<Path> inputs{job.vectors, job.model, job.matches, job.truth};
  inputs.insert(inputs.end(), job.structures.begin(), job.structures.end());
  if (std::filesystem::exists(folder / "cells.csv"))
    throw Error(folder.string(),
                " holds a result of scanstain stain, whose report would be replaced; choose another -o");
  OutputFiles files(folder, inputs);
  std::vector<File*> outlines;
  for (size_t section = 0; section < kMostSections; ++section) {
    const std::string name = "structures-" + section_letter(section) + ".geojson";
    if (section < job.sections.size())
      outlines.push_back(&files.create(name));
    else
      files.outdate(name);
  }
  File &table = files.create("matches.csv"), &report = files.create("report.html"),
       &summary = files.create("summary.json");
  const Analysis analysis = analyse_sections(job, folder, progress);
  for (size_t section = 0; section < outlines.size(); ++section)
    outlines[section]->append(section_geojson(analysis, section));
  table.append(matches_csv(analysis));
  report.append(analysis_report(analysis));
  summary.append(json_text(analysis_summary(analysis), 2) + '\n');
  files.commit();
  return analysis.chains.size();
}

Json write_cell_image(const SectionChoices& choices, const Path& vectors, bool as_amounts, const Path& output,
                      Progress& progress) {
  constexpr float kStepsADensity = 10000;
  const std::unique_ptr<Section> section = open_section(choices, stain_vectors(vectors), progress);
  const std::vector<Marker>& markers = section->markers;
  if (markers.empty()) throw Error("name the cells with --markers, such as CD3=dab");
  SlideInfo info = grid_of(*section);
  info.bits = as_amounts ? 16 : 8;
  info.channel_names.clear();
  for (const Marker& marker : markers) info.channel_names.push_back(marker.name);
  if (as_amounts) {
    brightfield_of(*section, "which --amounts needs");
    info.channel_names = section->unmixing()->stains();
  }
  std::array<std::atomic<int64_t>, kMostMarkers + 1> pixels_with_bit{};
  const auto source = [&](const Rect& tile) {
    const Image<uint8_t> cells = section->cells(tile);
    std::vector<Image<int>> images;
    for (size_t bit = 0; bit <= kMostMarkers; ++bit) {
      if (bit >= markers.size() && bit < kMostMarkers) continue;
      Image<int> mask(tile);
      for (size_t i = 0; i < mask.pixels.size(); ++i) mask.pixels[i] = (cells.pixels[i] >> bit & 1) * UINT8_MAX;
      pixels_with_bit.at(bit) += std::count(mask.pixels.begin(), mask.pixels.end(), UINT8_MAX);
      if (bit < markers.size() && !as_amounts) images.push_back(std::move(mask));
    }
    if (!as_amounts) return images;
    const Colours colours = section->colours()->read(tile);
    for (const std::string& stain : info.channel_names) {
      ImageF amounts = section->unmixing()->amounts(colours, stain);
      for (float& amount : amounts.pixels) amount = std::min<float>(UINT16_MAX, std::round(amount * kStepsADensity));
      images.push_back(amounts.cropped<int>(tile));
    }
    return images;
  };
  std::vector<Path> inputs = section->file.files;
  inputs.push_back(vectors);
  OutputFiles files(output.parent_path(), inputs);
  ThreadPool pool(choices.reading.threads);
  write_flat_image(files.create(output.filename()), info, source, pool, progress);
  files.commit();
  Json shares = Json::object();
  for (size_t bit = 0; bit < markers.size(); ++bit)
    shares[markers[bit].name] = static_cast<double>(pixels_with_bit.at(bit)) /
                                static_cast<double>(std::max<int64_t>(1, pixels_with_bit.back()));
  return shares;
}

size_t write_glomeruli(const SectionChoices& choices, std::optional<double> diameter_px, const Path& model,
                       const EngineOptions& engine, const Path& output, Progress& progress) {
  const std::unique_ptr<Section> section = open_section(choices, stain_vectors({}), progress);
  const ColourSlide& slide = brightfield_of(*section, "which the glomerulus model needs");
  NetworkRunner runner = glomerulus_runner(model, engine, progress);
  const double pixel_size_um =
      diameter_px ? runner.model().structure_sizes.diameter_um / *diameter_px : section->pixel_size_um();
  OutputFiles files(output.parent_path(), section->file.files);
  File& file = files.create(output.filename());
  ThreadPool pool(engine.threads);
  const std::vector<Structure> found = find_glomeruli(slide, pixel_size_um, runner, files.folder(), pool, progress);
  const std::string kind = lower_case(output.extension());
  if (kind == ".geojson" || kind == ".json")
    file.append(structures_geojson(found, [](size_t) { return Json{{"classification", {{"name", "Glomerulus"}}}}; }));
  else if (kind == ".csv")
    file.append(structures_csv(found));
  else
    write_label_image(
        file, grid_of(*section), "Glomerulus", std::ssize(found),
        [&](const Rect& tile) { return structure_labels(found, tile); }, pool, progress);
  files.commit();
  return found.size();
}

}  // namespace scanstain
