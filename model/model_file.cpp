#include "model/model_file.h"

#include <array>

#include "common/json.h"
#include "model/cpu/cpu_backend.h"
#include "model/known_answer.h"
#include "model/sealed_file.h"

namespace scanstain {
namespace {

constexpr SealedFormat kFormat{"model", kModelFormatVersion};
constexpr const char* kKnownAnswer = "known_answer";
constexpr std::array kKinds{"stain", "nuclei", "glomeruli"};
constexpr std::array kRules{"from-mean", "from-background"};
constexpr std::array kCalibrationKeys{"cd3_calibration", "cd8_calibration"};
constexpr std::array kNorms{"none", "batch", "instance"};

template <class Enum, size_t kCount>
Enum named(const std::array<const char*, kCount>& names, const Json& name) {
  const auto found = std::find(names.begin(), names.end(), name.get<std::string>());
  if (found == names.end()) throw Error("it has the unknown setting ", json_text(name));
  return static_cast<Enum>(found - names.begin());
}

double number(const Json& object, const char* key, double lowest, double highest) {
  const auto value = object.at(key).get<double>();
  if (!(value >= lowest && value <= highest)) throw Error("its ", key, " is outside ", lowest, " to ", highest);
  return value;
}

Json graph_to_json(const Graph& graph) {
  Json nodes = Json::array();
  for (const Node& node : graph.nodes)
    nodes.push_back({{"name", node.name},
                     {"sources", node.sources},
                     {"input_slope", node.input_slope},
                     {"channels", node.channels},
                     {"kernel", node.kernel},
                     {"stride", node.stride},
                     {"transposed", node.transposed},
                     {"bias", node.bias},
                     {"norm", kNorms.at(static_cast<size_t>(node.norm))},
                     {"tanh", node.tanh}});
  return {{"input_channels", graph.input_channels}, {"nodes", nodes}, {"outputs", graph.outputs}};
}

Graph graph_from_json(const Json& json) {
  Graph graph{json.at("input_channels"), {}, json.at("outputs").get<std::vector<int>>()};
  for (const Json& node : json.at("nodes"))
    graph.add({.name = node.at("name").get<std::string>(),
               .sources = node.at("sources").get<std::vector<int>>(),
               .input_slope = node.at("input_slope"),
               .channels = node.at("channels"),
               .kernel = node.at("kernel"),
               .stride = node.at("stride"),
               .transposed = node.at("transposed"),
               .bias = node.at("bias"),
               .norm = named<Norm>(kNorms, node.at("norm")),
               .tanh = node.at("tanh")});
  return graph;
}

Json settings_to_json(const Model& model) {
  Json settings{{"name", model.name}, {"kind", kind_name(model.kind)}, {"pixel_size_um", model.pixel_size_um}};
  if (model.kind == ModelKind::kGlomeruli) {
    settings.update({{"diameter_um", model.structure_sizes.diameter_um},
                     {"smallest_area_um2", model.structure_sizes.smallest_area_um2}});
    return settings;
  }
  settings["normalisation"] = rule_name(model.range_rule);
  if (model.kind == ModelKind::kStain)
    settings.update({{"cell_radius_um", model.cell_thresholds.radius_um},
                     {"cd3_threshold", model.cell_thresholds.cd3},
                     {"cd8_threshold", model.cell_thresholds.cd8}});
  else
    settings.update({{"nucleus_diameter_px", model.nucleus_diameter_px},
                     {"probability_threshold", model.nucleus_thresholds.probability},
                     {"overlap_threshold", model.nucleus_thresholds.overlap}});
  if (const auto& calibration = model.cell_thresholds.calibration; calibration && model.kind == ModelKind::kStain)
    for (size_t stain = 0; stain < kCalibrationKeys.size(); ++stain)
      settings[kCalibrationKeys[stain]] = {{"weights", calibration->weights[stain]},
                                           {"dispersion", calibration->spreads[stain].dispersion},
                                           {"relative", calibration->spreads[stain].relative}};
  return settings;
}

CellCalibration read_calibration(const Json& settings) {
  CellCalibration calibration;
  for (size_t stain = 0; stain < kCalibrationKeys.size(); ++stain) {
    const Json& own = settings.at(kCalibrationKeys[stain]);
    own.at("weights").get_to(calibration.weights[stain]);
    for (const double weight : calibration.weights[stain])
      if (!(std::abs(weight) < 1e6)) throw Error("its ", kCalibrationKeys[stain], " has a weight out of range");
    calibration.spreads[stain] = {number(own, "dispersion", 1e-3, 1e3), number(own, "relative", 1e-3, 2)};
  }
  return calibration;
}

void read_settings(const Json& settings, Model& model) {
  settings.at("name").get_to(model.name);
  model.kind = named<ModelKind>(kKinds, settings.at("kind"));
  model.pixel_size_um = number(settings, "pixel_size_um", 0.1, kCoarsestModelPixelUm);
  if (model.kind == ModelKind::kGlomeruli) {
    model.structure_sizes = {number(settings, "diameter_um", 0.1, 1e6), number(settings, "smallest_area_um2", 0, 1e12)};
    return;
  }
  model.range_rule = named<RangeRule>(kRules, settings.at("normalisation"));
  if (model.kind == ModelKind::kStain) {
    model.cell_thresholds = {number(settings, "cell_radius_um", 0.5, 20), number(settings, "cd3_threshold", 0, 2),
                             number(settings, "cd8_threshold", 0, 2)};
    if (settings.contains(kCalibrationKeys[0])) model.cell_thresholds.calibration = read_calibration(settings);
  } else {
    model.nucleus_diameter_px = number(settings, "nucleus_diameter_px", 4, 64);
    model.nucleus_thresholds = {number(settings, "probability_threshold", 0.01, 0.99),
                                number(settings, "overlap_threshold", 0, 1)};
  }
}

void check_network(const Model& model) {
  model.network.validate();
  const Graph& graph = model.network.graph;
  const WindowGrid grid = window_grid(graph);
  const Shape output = graph.output_shape({1, grid.side_px(), grid.side_px(), graph.input_channels});
  const bool is_colour = model.kind == ModelKind::kGlomeruli;
  const bool suits_kind =
      model.kind == ModelKind::kNuclei
          ? output.channels == kNucleusMapChannels && !grid.blended
          : graph.output_stride_px() == 1 && (!is_colour || (output.channels == 1 && !grid.blended));
  if (!suits_kind || graph.input_channels != (is_colour ? 3 : 1) ||
      output.width * graph.output_stride_px() != grid.side_px())
    throw Error("its graph does not have the inputs and outputs of a ", kind_name(model.kind), " model");
}

Model parse_checked(std::string_view bytes) {
  Safetensors file = kFormat.open(bytes);
  Model model;
  model.sha256 = file.metadata["sha256"];
  read_settings(parse_json(file.metadata["settings"]), model);
  parse_json(file.metadata["card"]).get_to(model.card);
  model.known_answer = std::move(file.arrays[kKnownAnswer]);
  file.arrays.erase(kKnownAnswer);
  model.network = {graph_from_json(parse_json(file.metadata["graph"])), std::move(file.arrays)};
  check_network(model);
  if (model.known_answer.dimensions != known_answer_dimensions(model.network.graph))
    throw Error("its known-answer test is missing or has the wrong shape");
  return model;
}

}  // namespace

const char* kind_name(ModelKind kind) { return kKinds.at(static_cast<size_t>(kind)); }
const char* rule_name(RangeRule rule) { return kRules.at(static_cast<size_t>(rule)); }

std::string settings_text(const Model& model) { return json_text(settings_to_json(model)); }

std::string serialise_model(Model model) {
  check_network(model);
  Array answer = compute_known_answer(model.network, *make_cpu_backend(Precision::kFloat32));
  Json card = Json::array();
  for (const auto& [heading, body] : model.card) card.push_back(Json::array({heading, body}));
  Safetensors file{{{"graph", json_text(graph_to_json(model.network.graph))},
                    {"settings", settings_text(model)},
                    {"card", json_text(card)}},
                   std::move(model.network.weights)};
  file.arrays[kKnownAnswer] = std::move(answer);
  return kFormat.seal(std::move(file));
}

Model parse_model(std::string_view bytes, const std::string& origin) {
  try {
    return parse_checked(bytes);
  } catch (const Json::exception& error) {
    throw Error("cannot use the model ", origin, ": its description is invalid (", error.what(), ")");
  } catch (const Error& error) {
    throw Error("cannot use the model ", origin, ": ", error.what());
  }
}

std::string read_model_bytes(const Path& path) {
  const File file(path, File::Mode::kRead);
  if (file.size_bytes() > kMaxModelGib << 30)
    throw Error("cannot use the model ", path.string(), ": it is larger than the limit of ", kMaxModelGib, " GiB");
  return file.read(0, file.size_bytes());
}

Model load_model(const Path& path) { return parse_model(read_model_bytes(path), path.string()); }

}  // namespace scanstain
