#include "common/error.h"
#include "common/letter_case.h"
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

void add_input_options(CLI::App& command, InputChoices& input, const char* default_scenes) {
  command.add_option("INPUT", input.path, kInputHelp)->required();
  add_read_options(command, input.reading);
  add_scene_option(command, input.scene, default_scenes);
}

void add_scene_option(CLI::App& command, std::optional<int>& scene, const char* default_scenes) {
  command.add_option("--scene", scene, text("A scene's number, as info lists them (default: ", default_scenes, ')'))
      ->check(within(0, kMaxScenes));
}

void add_read_options(CLI::App& command, ReadChoices& reading) {
  command.add_option("--channel", reading.channel,
                     "The nuclear channel's name, or its index from 0 (default: by name)");
  command.add_option("--pixel-size", reading.pixel_size_um, "In micrometres (default: from the file)");
  const auto set_z = [&reading](const std::string& given) {
    int number = -1;
    if (lower_case(given) == "sharpest")
      reading.z.reset();
    else if (lower_case(given) == "max")
      reading.z = PlaneChoice::kMaximum;
    else if (CLI::detail::lexical_cast(given, number) && number >= 0)
      reading.z = number;
    else
      throw CLI::ValidationError("--z", text("'", given, "' is not sharpest, max or a number from 0"));
  };
  command.add_option_function<std::string>(
      "--z", set_z, "Of a stack's focal planes: sharpest (the default), max, or a number from 0");
  command.add_option("--t", reading.t, "Of a stack's time points: a number from 0 (the default)")
      ->check(within(0, kMaxPlanes));
}

void add_source_options(CLI::App& command, SourceChoices& sources) {
  add_read_options(command, sources);
  command.get_option("--pixel-size")->check(within(kFinestPixelUm, kCoarsestPixelUm));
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
  add_read_options(command, data.reading);
  command.get_option("--pixel-size")->description("In micrometres (default: from each file; 0.227 for patches)");
  command.add_option("--cd3", data.cd3_channel, "The CD3 channel's name or index (default: by name)");
  command.add_option("--cd8", data.cd8_channel, "The CD8 channel's name or index (default: by name)");
  command.add_option("--stain-white", data.stain_white, "The value at which CD3 and CD8 saturate (default: fitted)")
      ->check(within(0, 1e38));
  command
      .add_option("--positive-level", data.positive_level,
                  "The mean value from which a cell is really positive (default: 2/9 of the way to white)")
      ->check(within(0, 1e38));
}

}  // namespace scanstain
