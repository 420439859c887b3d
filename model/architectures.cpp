#include "model/architectures.h"

#include <array>

#include "common/error.h"
#include "model/star_convex.h"

namespace scanstain {
namespace {

constexpr float kLinear = 1, kLeaky = 0.2F, kRelu = 0;
constexpr int kLevels = 8;
constexpr std::array<int, kLevels> kWidths{1, 2, 4, 8, 8, 8, 8, 8};

/// The tensors that a decoder reads at each level, outermost first.
using Skips = std::array<std::vector<int>, kLevels>;

void add_encoder(Graph& graph, const std::string& name, int tensor, Norm norm, int filters, Skips& skips) {
  for (int i = 0; i < kLevels; ++i) {
    tensor = graph.add({.name = text(name, '.', i),
                        .sources = {tensor},
                        .input_slope = i == 0 ? kLinear : kLeaky,
                        .channels = filters * kWidths[i],
                        .stride = 2,
                        .bias = norm == Norm::kInstance,
                        .norm = i == 0 || i == kLevels - 1 ? Norm::kNone : norm});
    skips[i].push_back(tensor);
  }
}

int add_decoder(Graph& graph, const std::string& name, Norm norm, int filters, const Skips& skips) {
  int tensor = 0;
  for (int i = 0; i < kLevels; ++i) {
    const bool last = i == kLevels - 1;
    std::vector<int> sources = skips[kLevels - 1 - i];
    if (i > 0) sources.insert(sources.begin(), tensor);
    tensor = graph.add({.name = text(name, '.', i),
                        .sources = sources,
                        .input_slope = kRelu,
                        .channels = last ? 1 : filters * kWidths[kLevels - 2 - i],
                        .stride = 2,
                        .transposed = true,
                        .bias = last || norm == Norm::kInstance,
                        .norm = last ? Norm::kNone : norm,
                        .tanh = last});
  }
  return tensor;
}

/// A U-Net from the input down through `widths` and back up to half the input's size, then `head`.
Graph compact_unet(const std::vector<int>& widths, Norm norm, Node head) {
  Graph graph;
  const auto add = [&](const char* role, size_t level, const std::vector<int>& sources, int stride, bool transposed) {
    return graph.add({.name = text(role, '.', level),
                      .sources = sources,
                      .input_slope = sources.front() == 0 ? kLinear : kRelu,
                      .channels = widths[level],
                      .kernel = stride == 2 ? 4 : 3,
                      .stride = stride,
                      .transposed = transposed,
                      .norm = norm});
  };
  std::vector<int> skips;
  int tensor = 0;
  for (size_t level = 0; level < widths.size(); ++level) {
    tensor = add("encode", level, {add("down", level, {tensor}, 2, false)}, 1, false);
    skips.push_back(tensor);
  }
  for (size_t level = widths.size() - 1; level-- > 0;)
    tensor = add("decode", level, {add("up", level, {tensor}, 2, true), skips[level]}, 1, false);
  head.sources = {tensor};
  head.input_slope = kRelu;
  head.bias = true;
  graph.outputs = {graph.add(std::move(head))};
  return graph;
}

}  // namespace

Graph hoechstgan_generator(Layout layout, Norm norm, int filters) {
  Graph graph;
  Skips skips;
  add_encoder(graph, "e1", 0, norm, filters, skips);
  graph.outputs = {add_decoder(graph, "d1", norm, filters, skips)};
  if (layout == Layout::kTwice) skips = {};
  if (layout == Layout::kMutual || layout == Layout::kTwice)
    add_encoder(graph, "e2", layout == Layout::kMutual ? graph.outputs.front() : 0, norm, filters, skips);
  if (layout != Layout::kSingle)
    graph.outputs.push_back(add_decoder(graph, "d2", norm, layout == Layout::kMutual ? 2 * filters : filters, skips));
  return graph;
}

Graph patchgan(int input_channels, Norm norm, int filters, const std::string& name) {
  Graph graph;
  graph.input_channels = input_channels;
  for (int i = 0; i < 5; ++i) {
    const bool inner = i > 0 && i < 4;
    graph.outputs = {graph.add({.name = text(name, '.', i),
                                .sources = {i},
                                .input_slope = i == 0 ? kLinear : kLeaky,
                                .channels = i == 4 ? 1 : filters << i,
                                .stride = i < 3 ? 2 : 1,
                                .bias = !inner || norm == Norm::kInstance,
                                .norm = inner ? norm : Norm::kNone})};
  }
  return graph;
}

std::vector<int> dropout_tensors(const Graph& generator) {
  std::vector<int> tensors;
  for (int tensor = 1; tensor <= std::ssize(generator.nodes); ++tensor)
    for (const char* name : {"d1.1", "d1.2", "d1.3", "d2.1", "d2.2", "d2.3"})
      if (generator.nodes[tensor - 1].name == name) tensors.push_back(tensor);
  return tensors;
}

std::optional<int> second_encoder_tensor(const Graph& generator) {
  for (int tensor = 1; tensor <= std::ssize(generator.nodes); ++tensor)
    if (generator.nodes[tensor - 1].sources == std::vector{generator.outputs.front()}) return tensor;
  return std::nullopt;
}

Network with_replaceable_cd3(Network generator) {
  Graph& graph = generator.graph;
  const int second_encoder = second_encoder_tensor(graph).value();
  // Two new nodes pick the input's channels apart, so the old input is tensor 1 and the old results follow tensor 2.
  for (Node& node : graph.nodes)
    for (int& source : node.sources) source += source == 0 ? 1 : 2;
  for (int& output : graph.outputs) output += 2;
  graph.nodes[second_encoder - 1].sources = {2};
  graph.input_channels = 2;
  for (const int channel : {1, 0}) {
    const std::string name = text("input.", channel);
    graph.nodes.insert(graph.nodes.begin(), {.name = name, .sources = {0}, .channels = 1, .kernel = 1});
    generator.weights[name + ".conv.weight"] = {{1, 2, 1, 1}, {channel == 0 ? 1.F : 0.F, channel == 1 ? 1.F : 0.F}};
  }
  return generator;
}

Coding output_coding(const Graph& generator, int stain) {
  const int tensor = stain == 0 ? generator.outputs.front() : generator.outputs.back();
  return generator.nodes[tensor - 1].tanh ? Coding::kSigned : Coding::kLogit;
}

Graph compact_stain_unet(int filters, Norm norm) {
  return compact_unet({filters, 3 * filters / 2, 2 * filters, 2 * filters}, norm,
                      {.name = "head", .channels = 2, .stride = 2, .transposed = true});
}

Graph compact_nucleus_unet() {
  return compact_unet({32, 48, 64}, Norm::kBatch, {.name = "head", .channels = kNucleusMapChannels, .kernel = 1});
}

Graph compact_glomerulus_unet(int filters) {
  Graph graph = compact_unet({filters, 3 * filters / 2, 2 * filters, 3 * filters}, Norm::kBatch,
                             {.name = "head", .channels = 1, .stride = 2, .transposed = true});
  graph.input_channels = 3;
  return graph;
}

std::vector<std::string> architecture_names() {
  return {"hoechstgan-mcd", "hoechstgan-d", "pix2pix", "patchgan", "compact-stain", "compact-nuclei"};
}

Graph named_architecture(const std::string& name, Norm norm, int filters) {
  if (name == "hoechstgan-mcd") return hoechstgan_generator(Layout::kMutual, norm, filters);
  if (name == "hoechstgan-d") return hoechstgan_generator(Layout::kShared, norm, filters);
  if (name == "pix2pix") return hoechstgan_generator(Layout::kSingle, norm, filters);
  if (name == "patchgan") return patchgan(3, norm, filters);
  if (name == "compact-stain") return compact_stain_unet();
  if (name == "compact-nuclei") return compact_nucleus_unet();
  throw Error("there is no architecture called '", name, "'");
}

}  // namespace scanstain
