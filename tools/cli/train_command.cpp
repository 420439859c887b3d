#include <iostream>

#include "io/slide_choices.h"
#include "model/model_file.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/training/training_job.h"

namespace scanstain {
namespace {

struct TrainArguments {
  TrainingJob job;
  std::vector<std::string> slides;
  std::vector<std::vector<std::string>> groups;
  Path output;
  std::string task = "stain", optimiser = "muon", rule = rule_name(RangeRule::kFromBackground);
  bool quiet = false;
};

void train(const TrainArguments& arguments) {
  TrainingJob job = arguments.job;
  const bool nuclei = arguments.task == "nuclei";
  for (const std::string& slide : arguments.slides)
    for (const Path& file : nuclei ? std::vector<Path>{slide} : tiff_files(slide)) job.groups.push_back({file});
  for (const auto& group : arguments.groups) job.groups.emplace_back(group.begin(), group.end());
  if (job.groups.empty()) throw Error("there is nothing to train on; name slides, or give --group");
  if (job.settings.crop_px % 16 != 0) throw Error("--crop must be a multiple of 16");
  job.settings.muon = arguments.optimiser == "muon";
  if (job.name.empty()) job.name = arguments.output.stem();
  if (arguments.rule == rule_name(RangeRule::kFromMean)) job.range_rule = RangeRule::kFromMean;
  std::vector<Path> inputs;
  for (const auto& group : job.groups) inputs.insert(inputs.end(), group.begin(), group.end());
  OutputFiles files(arguments.output.parent_path(), inputs);
  File& file = files.create(arguments.output.filename());
  job.scratch_folder = files.folder();

  ConsoleProgress progress(arguments.quiet);
  const Model model = nuclei ? train_nucleus_model(job, progress) : train_stain_model(job, progress);
  file.append(serialise_model(model));
  files.commit();
  for (const auto& [heading, body] : model.card) progress.note(text(heading, ": ", body));
}

void add_stain_options(CLI::App& command, TrainingJob& job) {
  const std::string group = "Staining models";
  command.add_option("--cd3", job.cd3_channel, "The CD3 channel's name or index (default: by name)")->group(group);
  command.add_option("--cd8", job.cd8_channel, "The CD8 channel's name or index (default: by name)")->group(group);
  command.add_option("--pixel-size", job.pixel_size_um, "Of the slides, in micrometres (default: from each file)")
      ->group(group);
  command.add_option("--model-pixel-size", job.model_pixel_size_um, "The pixel size that the model works at")
      ->check(within(kFinestPixelUm, kCoarsestPixelUm))
      ->capture_default_str()
      ->group(group);
  command
      .add_option("--stain-white", job.stain_white, "The grey level at which CD3 and CD8 saturate (default: fitted)")
      ->check(within(1, 65535))
      ->group(group);
  command
      .add_option("--positive-level", job.positive_level,
                  "The mean grey level from which a cell is really positive (default: 2/9 of the stain's range)")
      ->check(within(0, 65535))
      ->group(group);
  command
      .add_option("--agreement", job.agreement,
                  "How hard two shifted views of a crop are made to agree; 0 for one view")
      ->check(within(0, 100))
      ->capture_default_str()
      ->group(group);
  command.add_option("--nucleus-model", job.nucleus_model, "Finds the cells on which thresholds are fitted")
      ->group(group);
}

}  // namespace

void add_train_command(CLI::App& app) {
  const auto arguments = std::make_shared<TrainArguments>();
  TrainingJob& job = arguments->job;
  TrainingSettings& settings = job.settings;
  CLI::App& command = *app.add_subcommand("train", "Train a staining model or a nucleus model");
  command.footer("Example: scanstain train a.ome.tif b.ome.tif --group regions-of-c/ -o my.model");
  command.add_option("SLIDES", arguments->slides,
                     "Slides with nuclear, CD3 and CD8 channels, or folders of them; for nuclei, folders with images/ "
                     "and masks/");
  command.add_option("--group", arguments->groups, "Files or folders from one slide, which share their statistics");
  command.add_option("-o,--output", arguments->output, "The model file")->required();
  command.add_option("--channel", job.nuclear_channel, "The nuclear channel's name or index (default: by name)");
  command.add_option("--name", job.name, "The model's name (default: the file's)");
  command.add_option("--credit", job.credit, "For the card: what the data is, and whose");
  command.add_option("--limits", job.limits, "For the card: what has not been shown");
  add_threads_option(command, settings.threads);
  add_quiet_flag(command, arguments->quiet);
  const auto with_default = [&](const char* name, auto& value, const char* help, const CLI::Validator& check) {
    command.add_option(name, value, help)->check(check)->capture_default_str();
  };
  with_default("--task", arguments->task, "The kind of model", CLI::IsMember({"stain", "nuclei"}));
  with_default("--normalisation", arguments->rule, "Where the intensity range starts; the paper uses the mean",
               CLI::IsMember({"from-background", "from-mean"}));
  with_default("--optimiser", arguments->optimiser, "muon leaves only the ends and the norms to Adam",
               CLI::IsMember({"muon", "adam"}));
  with_default("--steps", settings.steps, "Optimiser steps", within(1, 1e7));
  with_default("--batch", settings.batch, "Crops in a step", within(1, 128));
  with_default("--crop", settings.crop_px, "A crop's side in pixels, a multiple of 16", within(32, 512));
  with_default("--learning-rate", settings.learning_rate, "The highest learning rate", within(1e-6, 1));
  with_default("--seed", settings.seed, "The same seed gives the same model", within(0, 1e9));
  with_default("--hold-out-every", job.hold_out_every, "Every Nth file is not trained on, and measures the model",
               within(2, 1e6));
  add_stain_options(command, job);
  command.callback([arguments] {
    train(*arguments);
    std::cout << "Model: " << printable(arguments->output) << '\n';
  });
}

}  // namespace scanstain
