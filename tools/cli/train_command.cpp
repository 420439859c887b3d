#include <iostream>

#include "io/slide_choices.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/training/ranks.h"
#include "tools/training/training_job.h"

namespace scanstain {
namespace {

struct TrainArguments {
  TrainingJob job;
  std::string task = "stain";
  bool quiet = false;
};

void train(const TrainArguments& arguments) {
  TrainingJob job = arguments.job;
  if (job.name.empty()) job.name = job.output.stem();
  const std::unique_ptr<Team> hosts = join_ranks();
  ConsoleProgress progress(arguments.quiet || hosts->rank() > 0, hosts->rank() > 0);
  try {
    const auto train_model = arguments.task == "nuclei"      ? train_nucleus_model
                             : arguments.task == "glomeruli" ? train_glomerulus_model
                                                             : train_stain_model;
    for (const auto& [heading, body] : train_model(job, *hosts, progress)) progress.note(text(heading, ": ", body));
  } catch (const Interrupted& interruption) {
    if (!std::filesystem::exists(job.checkpoint_path())) throw;
    throw Interrupted(interruption.signal, "the same command goes on from the checkpoint");
  }
  if (hosts->rank() == 0)
    std::cout << "Page: " << printable(job.page_path()) << "\nModel: " << printable(job.output) << '\n';
}

void add_recipe_options(CLI::App& command, TrainingJob& job) {
  std::string names;
  for (const std::string& name : recipe_names()) names += (names.empty() ? "" : ", ") + name;
  command.option_defaults()->group("Recipe (defaults are for compact, then for the paper's)");
  command.add_option("--recipe,--arch", job.recipe, names + " (default: compact)");
  add_size_options(command, job.filters, job.norm);
  command.add_option("--steps", job.steps, "Optimiser steps (default: 10000; 31 epochs)")->check(within(0, 1e7));
  command.add_option("--batch", job.batch, "Crops in a step, over all ranks (default: 8; 64)")->check(within(1, 256));
  command.add_option("--crop", job.crop_px, "A crop's side in pixels (default: 128; 256)")->check(within(32, 512));
  command
      .add_option("--learning-rate", job.learning_rate,
                  "The highest (default: 0.003; 0.0002; a fifth of it with --from)")
      ->check(within(1e-6, 1));
  add_choice(command, "--optimiser", job.muon, {{"muon", true}, {"adam", false}},
             "muon leaves only the ends and the norms to Adam (default: muon; adam)");
  add_choice(command, "--normalisation", job.range_rule,
             {{rule_name(RangeRule::kFromBackground), RangeRule::kFromBackground},
              {rule_name(RangeRule::kFromMean), RangeRule::kFromMean}},
             "Where the intensity range starts (default: from-background; from-mean)");
  command
      .add_option("--model-pixel-size", job.model_pixel_size_um,
                  "What the model works at (default: 1.3; the first slide's; 4 for glomeruli)")
      ->check(within(kFinestPixelUm, kCoarsestModelPixelUm));
  command.add_option("--adversarial", job.adversarial_weight, "The PatchGAN's weight; 0 for none (default: 0.0001; 1)")
      ->check(within(0, 100));
  command
      .add_option("--agreement", job.agreement,
                  "How hard two shifted views of a crop are made to agree (default: 6; 0)")
      ->check(within(0, 100));
  command.add_option("--seed", job.seed, "The same seed gives the same model (default: 1)")->check(within(0, 1e9));
  command.add_option("--from", job.start_model,
                     "Fine-tune this model, or starter; with --steps 0, only fit its thresholds");
  command.add_option("--teacher", job.teacher, "Distil this model: mix its stains into the targets");
  command.add_option("--teacher-share", job.teacher_share, "The teacher's share of a target (default: 0.5)")
      ->check(within(0, 1))
      ->needs("--teacher");
}

void add_run_options(CLI::App& command, TrainArguments& arguments) {
  TrainingJob& job = arguments.job;
  command.option_defaults()->group("The run");
  add_device_options(command, job.engine);
  command.add_option("--checkpoint-every", job.checkpoint_every_s, "In seconds (default: 300)")->check(within(0, 1e6));
  command.add_flag("--restart", job.restart, "Ignore the checkpoint of an earlier run");
  command
      .add_option("--patience", job.patience_steps,
                  "Stop once a stain has been black for so many steps (default: up to 500)")
      ->check(within(10, 1e8));
  add_quiet_flag(command, arguments.quiet);
}

}  // namespace

void add_train_command(CLI::App& app) {
  const auto arguments = std::make_shared<TrainArguments>();
  TrainingJob& job = arguments->job;
  CLI::App& command = *app.add_subcommand("train", "Train a model for staining, nuclei or glomeruli");
  command.footer(
      "Example: scanstain train a.ome.tif b.ome.tif --group regions-of-c/ -o my.model\n"
      "Watch my.model.html meanwhile. After an interruption, the same command goes on from my.model.checkpoint.");
  add_data_options(command, job.data);
  command.add_option("-o,--output", job.output, "The model file")->required();
  command
      .add_option("--task", arguments->task,
                  "For the other two, SLIDES are folders with images/ and masks/ (default: stain)")
      ->check(CLI::IsMember({"stain", "nuclei", "glomeruli"}));
  command
      .add_option("--hold-out-every", job.hold_out_every,
                  "One in N slides, or else regions, is for validation (default: 6)")
      ->check(within(2, 1e6));
  command.add_flag("--fit-on-all", job.fits_on_all, "Set thresholds and probabilities on the training images too");
  command.add_option("--nucleus-model", job.nucleus_model, "Finds the cells on which thresholds are fitted");
  command.add_option("--name", job.name, "The model's name (default: the file's)");
  command.add_option("--credit", job.credit, "For the card: what the data is, and whose");
  command.add_option("--limits", job.limits, "For the card: what has not been shown");
  add_recipe_options(command, job);
  add_run_options(command, *arguments);
  command.callback([arguments] { train(*arguments); });
}

}  // namespace scanstain
