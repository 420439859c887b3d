#include "common/error.h"
#include "io/slide_choices.h"
#include "io/sources/scan_source.h"
#include "model/model_file.h"
#include "tools/cli/commands.h"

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

void add_engine_options(CLI::App& command, EngineOptions& engine) {
  command.add_option("--backend", engine.backend, "auto takes a GPU when there is one")
      ->transform(CLI::IsMember({"auto", "cpu", "cuda", "cudnn"}, CLI::ignore_case));
  const auto set_precision = [&engine](const std::string& name) {
    for (const Precision precision : {Precision::kFloat32, Precision::kBfloat16, Precision::kFloat16})
      if (name == precision_name(precision)) engine.precision = precision;
  };
  command.add_option_function<std::string>("--precision", set_precision, "auto takes the fastest")
      ->transform(CLI::IsMember({"auto", "fp32", "bf16", "fp16"}, CLI::ignore_case));
  command.add_option("--batch", engine.batch, "Images in one run of a network")->check(within(1, 256));
  add_threads_option(command, engine.threads);
}

void add_model_options(CLI::App& command, ModelChoices& models) {
  command.add_option("--model", models.stain, "A staining model (default: the starter model)");
  command.add_option("--nucleus-model", models.nuclei, "A nucleus model (default: the starter model)");
}

Model chosen_model(const Path& path, ModelKind kind) { return path.empty() ? starter_model(kind) : load_model(path); }

}  // namespace scanstain
