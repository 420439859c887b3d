#pragma once

#include <CLI/CLI.hpp>

#include "firmware-host/file_jobs.h"
#include "model/model_file.h"

namespace scanstain {

struct DataChoices;
struct SourceChoices;

/// Each adds a subcommand, which does its work in CLI11's callback.
void add_stain_command(CLI::App& app);
void add_cohort_command(CLI::App& app);
void add_convert_command(CLI::App& app);
void add_serve_command(CLI::App& app);
void add_status_command(CLI::App& app);
void add_flash_command(CLI::App& app);
void add_replay_command(CLI::App& app);
void add_calibrate_command(CLI::App& app);
void add_segment_command(CLI::App& app);
void add_sections_command(CLI::App& app);
void add_info_command(CLI::App& app);
void add_train_command(CLI::App& app);
void add_evaluate_command(CLI::App& app);
void add_model_command(CLI::App& app);
void add_bench_command(CLI::App& app);
void add_synth_command(CLI::App& app);

/// Adds keygen and sign.
void add_signing_commands(CLI::App& parent);

/// As an option's type, they make a path in the configuration count from that file's folder.
constexpr const char *kFileType = "FILE", *kFolderType = "DIR";

constexpr const char* kInputHelp = "A CZI, OME-TIFF, QPTIFF, SVS, other TIFF, PNG or JPEG file";

struct InputChoices {
  Path path;
  std::optional<int> scene;
  ReadChoices reading;
};

/// Options that several subcommands share. `default_scenes` is for the help.
void add_input_options(CLI::App& command, InputChoices& input, const char* default_scenes);
void add_scene_option(CLI::App& command, std::optional<int>& scene, const char* default_scenes);
void add_read_options(CLI::App& command, ReadChoices& reading);
void add_source_options(CLI::App& command, SourceChoices& sources);
void add_data_options(CLI::App& command, DataChoices& data);
void add_device_options(CLI::App& command, EngineOptions& engine);
/// The device, and the batch.
void add_engine_options(CLI::App& command, EngineOptions& engine);
void add_threads_option(CLI::App& command, int& threads);
void add_quiet_flag(CLI::App& command, bool& quiet);

/// Like CLI::Range, but it refuses NaN.
CLI::Validator within(double lowest, double highest);

/// An option that takes one of some names, in any letter case.
template <class Value>
CLI::Option* add_choice(CLI::App& command, const std::string& name, std::optional<Value>& value,
                        const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(choices.size());
  for (const auto& choice : choices) names.push_back(choice.first);
  const auto set = [&value, choices](const std::string& given) {
    for (const auto& [word, meaning] : choices)
      if (word == given) value = meaning;
  };
  return command.add_option_function<std::string>(name, set, help)->transform(CLI::IsMember(names, CLI::ignore_case));
}
void add_size_options(CLI::App& command, std::optional<int>& filters, std::optional<Norm>& norm);

struct ModelChoices {
  Path stain, nuclei;

  Model load_stain() const { return chosen_model(stain, ModelKind::kStain); }
  Model load_nuclei() const { return chosen_model(nuclei, ModelKind::kNuclei); }
};
void add_model_options(CLI::App& command, ModelChoices& models);

}  // namespace scanstain
