#include <iostream>

#include "firmware-host/summary.h"
#include "tools/archive/archive_job.h"
#include "tools/archive/slide_list.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

struct StainArguments {
  std::vector<Path> inputs;
  Path folder;
  StainChoices choices;
  std::optional<Outlines> outlines;
  ModelChoices models;
  EngineOptions engine;
  bool redoes = false, only_lists = false, quiet = false;

  bool is_archive() const { return inputs.size() > 1 || fs::is_directory(inputs.front()); }
};

bool has_failed(const Outcome& outcome) { return !outcome.failure.empty(); }

/// A line for each scene, after the folder's name within the output if there are several.
void print(const std::vector<Outcome>& outcomes, const Path& output, Progress& progress) {
  for (const Outcome& outcome : outcomes) {
    const std::string name = outcome.folder == output ? "" : fs::proximate(outcome.folder, output).string() + ": ";
    if (has_failed(outcome))
      progress.note(text(name, "failed: ", outcome.failure));
    else
      std::cout << printable(name) << counts_sentence(read_summary(outcome.folder / "summary.json").counts)
                << (outcome.was_finished_before ? " (finished before)" : "") << '\n';
  }
}

void conclude(const std::vector<Outcome>& outcomes, const Path& folder) {
  std::cout << "Table: " << printable(folder / kCohortTableName) << std::endl;
  if (const auto failed = std::count_if(outcomes.begin(), outcomes.end(), has_failed); failed > 0)
    throw Error(failed, " of ", outcomes.size(), " slides and scenes failed; the table gives the reasons");
}

void stain_one(const StainArguments& arguments, ArchiveJob& job, Progress& progress) {
  const Path& input = arguments.inputs.front();
  const std::vector<Outcome> outcomes = job.stain(input, slide_stem(input), arguments.folder, false);
  if (outcomes.size() == 1 && has_failed(outcomes.front())) throw Error(outcomes.front().failure);
  print(outcomes, arguments.folder, progress);
  if (outcomes.size() > 1) return conclude(outcomes, arguments.folder);
  std::cout << "Report: " << printable(arguments.folder / "report.html") << '\n';
}

void stain_archive(const StainArguments& arguments, ArchiveJob& job, Progress& progress) try {
  const std::vector<ListedSlide> slides = list_slides(arguments.inputs, arguments.folder);
  if (slides.size() > 1 && fs::is_regular_file(arguments.choices.regions))
    throw Error("regions are drawn on one slide; for several, give --regions a folder with SLIDE.geojson for each");
  OutputFiles files(arguments.folder);
  File& table = files.create(kCohortTableName);  // which also keeps a second run out
  std::vector<Outcome> outcomes;
  for (size_t i = 0; i < slides.size(); ++i) {
    if (!arguments.quiet) progress.note(text("Slide ", i + 1, " of ", slides.size(), ": ", slides[i].path.string()));
    progress.advance(0);
    const auto own = job.stain(slides[i].path, slides[i].name, arguments.folder / slides[i].name, !arguments.redoes);
    print(own, arguments.folder, progress);
    std::cout.flush();
    outcomes.insert(outcomes.end(), own.begin(), own.end());
  }
  table.append(cohort_table(outcomes, arguments.folder));
  files.commit();
  conclude(outcomes, arguments.folder);
} catch (const Interrupted& interruption) {
  throw Interrupted(interruption.signal, "the same command goes on with the unfinished slides");
}

void print_list(const StainArguments& arguments) {
  for (const ListedSlide& slide : list_slides(arguments.inputs, arguments.folder)) {
    std::vector<Path> files{slide.path};
    try {
      files = open_slide_file(slide.path).files;
    } catch (const Error&) {  // staining it will say why
    }
    std::erase_if(files, [](const Path& file) { return !fs::exists(file); });
    std::cout << json_text({{"path", slide.path}, {"name", slide.name}, {"files", files}}) << '\n';
  }
}

void stain(StainArguments arguments) {
  if (arguments.only_lists) return print_list(arguments);
  arguments.choices.outlines = arguments.outlines.value_or(Outlines::kAuto);
  ConsoleProgress progress(arguments.quiet);
  ArchiveJob job(arguments.choices, arguments.models.load_stain(), arguments.models.load_nuclei(), arguments.engine,
                 progress);
  (arguments.is_archive() ? stain_archive : stain_one)(arguments, job, progress);
}

}  // namespace

void add_stain_command(CLI::App& app) {
  const auto arguments = std::make_shared<StainArguments>();
  StainChoices& choices = arguments->choices;
  CLI::App& command = *app.add_subcommand("stain", "Write virtual CD3 and CD8, every nucleus, counts and a report");
  command.footer(
      "Example: scanstain stain slide.czi -o results --regions tumour.geojson\n"
      "Example: scanstain stain archive/ -o results");
  command.add_option("INPUT", arguments->inputs, text(kInputHelp, "; or several, or folders of them"))->required();
  command.add_option("-o,--output", arguments->folder, "The folder for the results")->required();
  add_read_options(command, choices.reading);
  add_scene_option(command, choices.scene, "every one");
  command
      .add_option("--regions", choices.regions,
                  "QuPath annotations as GeoJSON, to count in; or a folder with SLIDE.geojson for each slide")
      ->check(CLI::ExistingPath);
  command.add_flag("--labels", choices.has_labels, "Also write an image in which each nucleus has its CellID");
  add_choice(command, "--outlines", arguments->outlines,
             {{"auto", Outlines::kAuto}, {"all", Outlines::kAll}, {"t-cells", Outlines::kTCells}},
             "The cells in cells.geojson; auto is all, or past 100,000 the T cells");
  command.add_option("--statistics", choices.statistics,
                     "Normalise as in this summary.json (default: the slide's own)");
  command.add_flag("--redo", arguments->redoes, "Of several slides, stain the finished ones again too");
  command.add_flag("--list", arguments->only_lists, "Only print the slides and their names, as JSON lines");
  add_model_options(command, arguments->models);
  add_engine_options(command, arguments->engine);
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] { stain(*arguments); });
}

}  // namespace scanstain
