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
Graph compact_unet(const std::vector<int>& widths, Node head) {
  Graph graph;
  const auto add = [&](const char* role, size_t level, const std::vector<int>& sources, int stride, bool transposed) {
    return graph.add({.name = text(role, '.', level),
                      .sources = sources,
                      .input_slope = sources.front() == 0 ? kLinear : kRelu,
                      .channels = widths[level],
                      .kernel = stride == 2 ? 4 : 3,
                      .stride = stride,
                      .transposed = transposed,
                      .norm = Norm::kBatch});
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
  if (layout == Layout::kMutual) add_encoder(graph, "e2", graph.outputs.front(), norm, filters, skips);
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

Graph compact_stain_unet() {
  return compact_unet({32, 48, 64, 64}, {.name = "head", .channels = 2, .stride = 2, .transposed = true});
}

Graph compact_nucleus_unet() {
  return compact_unet({32, 48, 64}, {.name = "head", .channels = kNucleusMapChannels, .kernel = 1});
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
