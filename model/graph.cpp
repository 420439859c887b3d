#include "model/graph.h"

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/numeric.h"

namespace scanstain {
namespace {

constexpr size_t kMaxNodes = 256;
constexpr int kMaxChannels = 4096;
constexpr int kMaxHalvings = 9;

int halvings_after(const Node& node, int before) { return before + (node.stride - 1) * (node.transposed ? -1 : 1); }

/// How many times each tensor has been halved.
std::vector<int> halvings(const Graph& graph) {
  std::vector<int> result{0};
  for (const Node& node : graph.nodes) result.push_back(halvings_after(node, result[node.sources.front()]));
  return result;
}

/// How many of its own pixels beyond an aligned region of the output each tensor must be right.
std::vector<int> margins(const Graph& graph) {
  std::vector<int> result(graph.nodes.size() + 1, 0);
  for (size_t i = graph.nodes.size(); i-- > 0;) {
    const Node& node = graph.nodes[i];
    const int margin = result[i + 1];
    const int needed = node.transposed ? margin / 2 + 1 : node.stride == 2 ? 2 * margin + 1 : margin + node.kernel / 2;
    for (const int source : node.sources) result[source] = std::max(result[source], needed);
  }
  return result;
}

}  // namespace

int Graph::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size());
}

int Graph::channels(const std::vector<int>& tensors) const {
  int sum = 0;
  for (const int tensor : tensors) sum += channels(tensor);
  return sum;
}

void Graph::validate() const {
  if (nodes.empty() || nodes.size() > kMaxNodes) throw Error("a graph needs 1 to ", kMaxNodes, " nodes");
  if (input_channels < 1 || input_channels > kMaxChannels) throw Error("the graph's input channel count is invalid");
  std::vector<int> levels{0};
  const auto joinable = [&](const std::vector<int>& tensors, int lowest) {
    return !tensors.empty() && tensors.size() <= kMaxSources && std::ranges::all_of(tensors, [&](int tensor) {
      return tensor >= lowest && tensor < static_cast<int>(levels.size()) && levels[tensor] == levels[tensors.front()];
    });
  };
  std::set<std::string> names;
  for (const Node& node : nodes) {
    const auto require = [&](bool holds, const auto&... rule) {
      if (!holds) throw Error("node '", node.name, "' ", rule...);
    };
    require(names.insert(node.name).second, "is named twice");
    require(joinable(node.sources, 0), "must read 1 to ", kMaxSources, " earlier tensors of one size");
    require(node.channels >= 1 && node.channels <= kMaxChannels, "must have 1 to ", kMaxChannels, " channels");
    require(node.input_slope >= 0 && node.input_slope <= 1, "must have a slope from 0 to 1");
    require(node.stride == 2
                ? node.kernel == 4
                : node.stride == 1 && !node.transposed && (node.kernel == 1 || node.kernel == 3 || node.kernel == 4),
            "must be 4 x 4 with stride 2, or a plain 1 x 1, 3 x 3 or 4 x 4 convolution with stride 1");
    require(!node.tanh || node.norm != Norm::kInstance, "cannot have both instance norm and tanh");
    levels.push_back(halvings_after(node, levels[node.sources.front()]));
    require(levels.back() >= 0 && levels.back() <= kMaxHalvings, "is larger than the input, or halved more than ",
            kMaxHalvings, " times");
  }
  if (!joinable(outputs, 1)) throw Error("a graph needs 1 to ", kMaxSources, " outputs of one size");
}

std::vector<Shape> Graph::shapes(int batch, int height, int width) const {
  if (batch < 1 || height < 1 || width < 1 || height % alignment_px() != 0 || width % alignment_px() != 0)
    throw Error("this network needs sides that are multiples of ", alignment_px(), ", not ", width, " x ", height);
  std::vector<Shape> result{{batch, height, width, input_channels}};
  const auto common_shape = [&](const std::vector<int>& tensors) {
    const Shape first = result[tensors.front()];
    for (const int tensor : tensors)
      if (result[tensor].height != first.height || result[tensor].width != first.width)
        throw Error("the graph joins tensors of different sizes");
    return first;
  };
  for (const Node& node : nodes) {
    const Shape in = common_shape(node.sources);
    if (node.stride == 2 && !node.transposed && (in.height % 2 != 0 || in.width % 2 != 0))
      throw Error("node '", node.name, "' halves a tensor with an odd side");
    result.push_back({batch, node.output_side(in.height), node.output_side(in.width), node.channels});
    if (result.back().height < 1 || result.back().width < 1)
      throw Error(width, " x ", height, " is too small for node '", node.name, "'");
  }
  common_shape(outputs);
  return result;
}

Shape Graph::output_shape(const Shape& input) const {
  Shape shape = shapes(input.batch, input.height, input.width)[outputs.front()];
  shape.channels = channels(outputs);
  return shape;
}

int Graph::alignment_px() const {
  const std::vector<int> levels = halvings(*this);
  return 1 << *std::max_element(levels.begin(), levels.end());
}

int Graph::output_stride_px() const { return 1 << halvings(*this)[outputs.front()]; }

std::optional<int> Graph::halo_px() const {
  if (std::ranges::any_of(nodes, [](const Node& node) { return node.norm == Norm::kInstance; })) return std::nullopt;
  return round_up(margins(*this).front(), alignment_px());
}

std::vector<int> Graph::unneeded_borders(int halo_px) const {
  const std::vector<int> levels = halvings(*this);
  std::vector<int> borders = margins(*this);
  for (size_t i = 0; i < borders.size(); ++i) borders[i] = std::max(0, (halo_px >> levels[i]) - borders[i]);
  return borders;
}

double Graph::multiply_adds(int height, int width) const {
  const std::vector<Shape> all = shapes(1, height, width);
  double sum = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    const Shape& swept = all[node.transposed ? node.sources.front() : i + 1];
    sum += static_cast<double>(swept.pixels()) * node.kernel * node.kernel * channels(node.sources) * node.channels;
  }
  return sum;
}

}  // namespace scanstain
