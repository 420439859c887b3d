#include "common/error.h"
#include "io/slide_choices.h"
#include "io/sources/scan_source.h"
#include "tools/cli/commands.h"
#include "tools/training/stained_set.h"

namespace scanstain {

CLI::Validator within(double lowest, double highest) {
  const auto check = [=](const std::string& given) {
    double value = 0;
    const bool valid = CLI::detail::lexical_cast(given, value) && value >= lowest && value <= highest;
    return valid ? std::string() : text("'", given, "' is not a number from ", lowest, " to ", highest);
  };
  return {check, text(lowest, " to ", highest)};
}

void add_input_options(CLI::App& command, InputChoices& input) {
  command.add_option("INPUT", input.path, "A TIFF, BigTIFF or OME-TIFF with 8 or 16 bits")->required();
  command.add_option("--channel", input.channel, "The nuclear channel's name, or its index from 0 (default: by name)");
  command.add_option("--pixel-size", input.pixel_size_um, "In micrometres (default: from the file)");
}

void add_source_options(CLI::App& command, SourceChoices& sources) {
  command.add_option("--channel", sources.channel, "The nuclear channel's name in scans on disk (default: by name)");
  command
      .add_option("--pixel-size", sources.pixel_size_um,
                  "In micrometres, for scans on disk (default: from their files)")
      ->check(within(kFinestPixelUm, kCoarsestPixelUm));
}

void add_threads_option(CLI::App& command, int& threads) {
  threads = available_cores();
  command.add_option("--threads", threads, "CPU threads (default: all cores)")->check(within(1, 256));
}

void add_quiet_flag(CLI::App& command, bool& quiet) { command.add_flag("-q,--quiet", quiet, "Show no progress"); }

void add_device_options(CLI::App& command, EngineOptions& engine) {
  command.add_option("--backend", engine.backend, "auto takes a GPU when there is one")
      ->transform(CLI::IsMember({"auto", "cpu", "cuda", "cudnn"}, CLI::ignore_case));
  const auto set_precision = [&engine](const std::string& name) {
    for (const Precision precision : {Precision::kFloat32, Precision::kBfloat16, Precision::kFloat16})
      if (name == precision_name(precision)) engine.precision = precision;
  };
  command.add_option_function<std::string>("--precision", set_precision, "auto takes the fastest")
      ->transform(CLI::IsMember({"auto", "fp32", "bf16", "fp16"}, CLI::ignore_case));
  add_threads_option(command, engine.threads);
}

void add_engine_options(CLI::App& command, EngineOptions& engine) {
  add_device_options(command, engine);
  command.add_option("--batch", engine.batch, "Images in one run of a network")->check(within(1, 256));
}

void add_model_options(CLI::App& command, ModelChoices& models) {
  command.add_option("--model", models.stain, "A staining model (default: the starter model)")->type_name(kFileType);
  command.add_option("--nucleus-model", models.nuclei, "A nucleus model (default: the starter model)")
      ->type_name(kFileType);
}

void add_size_options(CLI::App& command, std::optional<int>& filters, std::optional<Norm>& norm) {
  command
      .add_option("--filters", filters, "The first layer's channels (default: 64 for the paper's networks, else 32)")
      ->check(within(1, 128));
  add_choice(command, "--norm", norm, {{"batch", Norm::kBatch}, {"instance", Norm::kInstance}},
             "(default: batch, but instance for Regression)");
}

void add_data_options(CLI::App& command, DataChoices& data) {
  command.add_option("SLIDES", data.slides,
                     "Slides with nuclear, CD3 and CD8 channels, folders of them, or folders of S-BIAD605 patches");
  const auto add_group = [&data](const std::vector<std::vector<std::string>>& groups) {
    for (const auto& group : groups) data.groups.emplace_back(group.begin(), group.end());
  };
  command.add_option_function<std::vector<std::vector<std::string>>>(
      "--group", add_group, "Files or folders from one slide, which share their statistics");
  command.add_option("--channel", data.nuclear_channel, "The nuclear channel's name or index (default: by name)");
  command.add_option("--cd3", data.cd3_channel, "The CD3 channel's name or index (default: by name)");
  command.add_option("--cd8", data.cd8_channel, "The CD8 channel's name or index (default: by name)");
  command.add_option("--pixel-size", data.pixel_size_um, "In micrometres (default: from each file; 0.227 for patches)");
  command
      .add_option("--stain-white", data.stain_white, "The grey level at which CD3 and CD8 saturate (default: fitted)")
      ->check(within(1, 65535));
  command
      .add_option("--positive-level", data.positive_level,
                  "The mean grey level from which a cell is really positive (default: 2/9 of the way to white)")
      ->check(within(0, 65535));
}

}  // namespace scanstain
