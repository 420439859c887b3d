#pragma once

#include <CLI/CLI.hpp>

#include "firmware-host/file_jobs.h"

namespace scanstain {

struct SourceChoices;

/// Each adds a subcommand, which does its work in CLI11's callback.
void add_stain_command(CLI::App& app);
void add_serve_command(CLI::App& app);
void add_replay_command(CLI::App& app);
void add_calibrate_command(CLI::App& app);
void add_segment_command(CLI::App& app);
void add_info_command(CLI::App& app);
void add_train_command(CLI::App& app);
void add_model_command(CLI::App& app);
void add_bench_command(CLI::App& app);
void add_synth_command(CLI::App& app);

/// Options that several subcommands share.
void add_input_options(CLI::App& command, InputChoices& input);
void add_source_options(CLI::App& command, SourceChoices& sources);
void add_engine_options(CLI::App& command, EngineOptions& engine);
void add_threads_option(CLI::App& command, int& threads);
void add_quiet_flag(CLI::App& command, bool& quiet);

/// Like CLI::Range, but it refuses NaN.
CLI::Validator within(double lowest, double highest);

/// The starter model of that kind if `path` is empty.
Model chosen_model(const Path& path, ModelKind kind);

struct ModelChoices {
  Path stain, nuclei;

  Model load_stain() const { return chosen_model(stain, ModelKind::kStain); }
  Model load_nuclei() const { return chosen_model(nuclei, ModelKind::kNuclei); }
};
void add_model_options(CLI::App& command, ModelChoices& models);

}  // namespace scanstain
