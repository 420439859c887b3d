#include <iostream>

#include "io/csv_text.h"
#include "io/text_table.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/cli/sections_commands.h"
#include "tools/sections/sections_job.h"

namespace scanstain {
namespace {

constexpr const char* kMarkersHelp =
    "NAME=STAIN[:LEVEL],... with dab, fast-red, haematoxylin or eosin; in fluorescence, NAME=CHANNEL:LEVEL";
constexpr const char* kVectorsHelp = "A table of measured stain vectors: stain, red, green, blue";

struct AnalyseArguments {
  SectionsJob job;
  MatchChoices matching{300, 4};
  std::vector<Path> sections;
  std::vector<std::string> markers, structures, channels;
  std::vector<double> pixel_sizes_um;
  std::vector<int> scenes;
  Path output;
  bool quiet = false;
};

/// An option is given once for all sections, or once for each.
template <class Value>
std::optional<Value> for_section(const std::vector<Value>& given, size_t section, size_t count, const char* option) {
  if (given.size() > 1 && given.size() != count)
    throw Error(option, " is given ", given.size(), " times; give it once, or once for each of the ", count,
                " sections");
  return given.empty() ? std::nullopt : std::optional(given[section % given.size()]);
}

SectionsJob job_of(const AnalyseArguments& arguments) {
  SectionsJob job = arguments.job;
  job.matching = arguments.matching.settings();
  const size_t count = arguments.sections.size();
  for (size_t i = 0; i < count; ++i) {
    SectionChoices& section = job.sections.emplace_back(SectionChoices{arguments.sections[i]});
    section.scene = for_section(arguments.scenes, i, count, "--scene");
    section.reading = {.channel = for_section(arguments.channels, i, count, "--channel").value_or(""),
                       .pixel_size_um = for_section(arguments.pixel_sizes_um, i, count, "--pixel-size"),
                       .threads = job.engine.threads};
    if (section.reading.channel == "auto") section.reading.channel.clear();
    if (const auto list = for_section(arguments.markers, i, count, "--markers"); list && *list != "auto")
      section.markers = parse_markers(*list);
    const std::string structures = for_section(arguments.structures, i, count, "--structures").value_or("auto");
    if (structures != "auto" && arguments.structures.size() != count)
      throw Error("give --structures once for each of the ", count, " sections, as a file or as auto");
    job.structures.emplace_back(structures == "auto" ? "" : structures);
  }
  return job;
}

void add_stack_options(CLI::App& command, AnalyseArguments& arguments) {
  SectionsJob& job = arguments.job;
  command.add_option("SECTIONS", arguments.sections, "Slides, or result folders of stain, in the order of cutting")
      ->required()
      ->expected(2, kMostSections);
  command.add_option("--vectors", job.vectors, kVectorsHelp);
  command.add_option("--reference", job.reference, "The marker to which distances are taken (default: the commonest)");
  command.add_option("--neighbourhood", job.neighbourhood_um, "The square's side in micrometres (default: 258)")
      ->check(within(20, 5000));
  command
      .add_option("--diameter", job.centroid_diameter_um,
                  "Of structures given as centres, in micrometres (default: 150)")
      ->check(within(1, 5000));
  command.add_option("--class", job.structure_class, "Of GeoJSON's objects, take only this class");
  command.add_option("--model", job.model, "A glomerulus model (default: the starter model)");
  command.add_option("--matches", job.matches, "A table of the matches, as sections match prints it");
  command.add_flag("--aligned", job.are_aligned, "The sections share their corner and axes already");
  add_engine_options(command, job.engine);
  add_quiet_flag(command, arguments.quiet);
  const auto for_each = [&](const char* name, auto& values, const char* help) {
    return command.add_option(name, values, help)
        ->allow_extra_args(false)
        ->group("Once for each section, or once for all");
  };
  for_each("--markers", arguments.markers, kMarkersHelp);
  for_each("--structures", arguments.structures, "GeoJSON, a label image, a table of x and y, or auto (the default)");
  for_each("--pixel-size", arguments.pixel_sizes_um, "In micrometres (default: from the file)");
  for_each("--channel", arguments.channels, "That shows the tissue, or auto (the default: green, or nuclear)");
  for_each("--scene", arguments.scenes, "(default: the first)")->check(within(0, kMaxScenes));
}

void print_scores(const Path& path) {
  constexpr size_t kMostFeatures = 1000;
  FeatureTable features;
  const TextTable header(path, {"match"});
  std::copy_if(header.headings().begin(), header.headings().end(), std::back_inserter(features.columns),
               is_feature_column);
  if (features.columns.empty() || features.columns.size() > kMostFeatures)
    throw Error(path.string(), " needs 1 to ", kMostFeatures, " features, with names such as CD3_density_inside");
  std::vector<std::string> columns = features.columns;
  columns.emplace_back("match");
  const TextTable table(path, columns);
  const int count = static_cast<int>(features.columns.size());
  for (int row = 0; row < table.row_count(); ++row) {
    std::vector<double>& values = features.rows.emplace_back();
    for (int column = 0; column < count; ++column)
      values.push_back(table.cell(row, column).empty() ? NAN : table.number(row, column));
  }
  const Ranking ranking = rank_rows(features);
  std::cout << "match,score\n";
  for (int row = 0; row < table.row_count(); ++row)
    std::cout << csv_line(
        {table.cell(row, count), std::isnan(ranking.scores[row]) ? Json() : Json(ranking.scores[row])});
}

void add_cells(CLI::App& parent) {
  struct Arguments {
    InputChoices input;
    std::optional<std::string> markers;
    Path vectors, output;
    bool as_amounts = false, quiet = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command =
      *parent.add_subcommand("cells", "Write a mask of each marker's cells, and print their share of the area");
  command.footer("Example: scanstain sections cells ihc.svs --markers CD3=dab,CD68=fast-red:0.3 -o cells.ome.tif");
  add_input_options(command, arguments->input, "the first");
  command.add_option("--markers", arguments->markers, kMarkersHelp);
  command.add_option("--vectors", arguments->vectors, kVectorsHelp);
  command.add_flag("--amounts", arguments->as_amounts, "Write each stain's optical density x 10,000 in place of masks");
  command.add_option("-o,--output", arguments->output, "An OME-TIFF")->required();
  add_threads_option(command, arguments->input.reading.threads);
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] {
    SectionChoices choices{arguments->input.path, arguments->input.scene, arguments->input.reading};
    if (arguments->markers) choices.markers = parse_markers(*arguments->markers);
    ConsoleProgress progress(arguments->quiet);
    std::cout << json_text(
                     write_cell_image(choices, arguments->vectors, arguments->as_amounts, arguments->output, progress))
              << '\n';
  });
}

}  // namespace

void add_analysis_commands(CLI::App& parent) {
  const auto arguments = std::make_shared<AnalyseArguments>();
  CLI::App& analyse = *parent.add_subcommand("analyse", "Register, segment, match, measure, score and report");
  analyse.alias("analyze");
  analyse.footer(
      "Example: scanstain sections analyse a.svs b.svs -o results \\\n"
      "           --markers CD3=dab,CD68=fast-red --markers CD3=dab,CD163=fast-red");
  analyse.add_option("-o,--output", arguments->output, "The folder for the table, the outlines and the report")
      ->required();
  add_stack_options(analyse, *arguments);
  arguments->matching.add_to(analyse)->description(
      "The farthest that two partners lie apart, in micrometres (default: 300)");
  analyse.add_option("--truth", arguments->job.truth, "A table of the true matches, to score against");
  analyse.callback([arguments] {
    ConsoleProgress progress(arguments->quiet);
    std::cout << write_analysis(job_of(*arguments), arguments->output, progress)
              << " matched structures\nReport: " << printable(arguments->output / "report.html") << '\n';
  });

  add_cells(parent);

  CLI::App& features = *parent.add_subcommand("features", "Print the table of features for given matches");
  features.footer(
      "Example: scanstain sections features a.svs b.svs --markers CD3=dab \\\n"
      "           --structures a.geojson --structures b.geojson --matches pairs.csv");
  add_stack_options(features, *arguments);
  features.get_option("--matches")->required();
  features.callback([arguments] {
    ConsoleProgress progress(arguments->quiet);
    std::cout << matches_csv(analyse_sections(job_of(*arguments), std::filesystem::temp_directory_path(), progress));
  });

  CLI::App& score = *parent.add_subcommand("score", "Print the first principal component of a table of features");
  score.footer("Example: scanstain sections score results/matches.csv");
  score.add_option("TABLE", arguments->output, "With the column match, and any of the features' columns")->required();
  score.callback([arguments] { print_scores(arguments->output); });
}

}  // namespace scanstain
