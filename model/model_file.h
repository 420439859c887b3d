#pragma once

#include <string_view>

#include "common/file.h"
#include "model/model.h"

namespace scanstain {

constexpr int kModelFormatVersion = 1;
constexpr uint64_t kMaxModelGib = 2;
constexpr double kCoarsestModelPixelUm = 4;

/// The file's bytes, with a fresh known answer and checksum. docs/models.md describes the format.
std::string serialise_model(Model model);

/// Checks version, checksum, graph, weights and settings. `origin` names the bytes in errors.
Model parse_model(std::string_view bytes, const std::string& origin);
std::string read_model_bytes(const Path& path);
Model load_model(const Path& path);

/// The weights built into the program.
std::string_view starter_model_bytes(ModelKind kind);
Model starter_model(ModelKind kind);
/// The starter model of that kind if `path` is empty.
inline Model chosen_model(const Path& path, ModelKind kind) {
  return path.empty() ? starter_model(kind) : load_model(path);
}

/// Name, kind, pixel size, normalisation and thresholds, as the JSON that the file holds.
std::string settings_text(const Model& model);
const char* kind_name(ModelKind kind);
const char* rule_name(RangeRule rule);

}  // namespace scanstain
