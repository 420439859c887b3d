#include "tests/support/engine_cases.h"

#include "common/error.h"
#include "common/numeric.h"
#include "common/thread_pool.h"
#include "model/architectures.h"
#include "model/safetensors.h"
#include "tests/support/plain_network.h"

namespace scanstain::testing {
namespace {

constexpr Shape kPatch{1, kPaperPatchPx, kPaperPatchPx, 1};

OperationCase make_case(const std::string& name, const Graph& graph, const Shape& shape, bool exact) {
  OperationCase result{name + (exact ? " exact" : ""), with_formula_weights(graph), shape, exact};
  if (exact)
    for (auto& [array_name, array] : result.network.weights) make_small_whole(array.values, array_name);
  result.network.validate();
  return result;
}

/// `last` reads one tensor for each of `sources`, or the input itself if there are none.
Graph ending_in(Node last, int input_channels, const std::vector<int>& sources) {
  Graph graph;
  graph.input_channels = input_channels;
  for (const int channels : sources)
    last.sources.push_back(graph.add({.name = text("source.", graph.nodes.size()),
                                      .sources = {0},
                                      .channels = channels,
                                      .kernel = last.transposed ? 4 : 1,
                                      .stride = last.transposed ? 2 : 1}));
  if (sources.empty()) last.sources = {0};
  last.name = "last";
  last.bias = true;
  graph.outputs = {graph.add(last)};
  return graph;
}

void add_convolutions(std::vector<OperationCase>& cases) {
  struct Row {
    int batch, height, width, input_channels;
    std::vector<int> sources;
    int channels;
  };
  const std::vector<Row> rows{{1, 2, 2, 1, {}, 1},         {3, 6, 10, 3, {}, 37},          {2, 14, 6, 5, {}, 2},
                              {1, 18, 22, 2, {5}, 3},      {2, 10, 14, 2, {9, 16, 3}, 70}, {1, 22, 34, 1, {16, 32}, 48},
                              {2, 18, 20, 2, {32}, 2},     {3, 4, 2, 2, {200, 72}, 130},   {1, 18, 16, 1, {208}, 272},
                              {2, 28, 58, 2, {16, 8}, 20}, {1, 30, 26, 1, {24}, 100}};
  const std::vector<std::pair<const char*, Node>> kinds{{"1x1", {.kernel = 1}},
                                                        {"3x3", {.kernel = 3}},
                                                        {"4x4", {.kernel = 4}},
                                                        {"down", {.stride = 2}},
                                                        {"up", {.stride = 2, .transposed = true}}};
  for (const Row& row : rows) {
    for (auto [kind, node] : kinds) {
      const bool is_large = row.channels > 256;
      if ((node.transposed && row.sources.empty()) || (is_large && node.kernel == 4 && node.stride == 1)) continue;
      node.channels = row.channels;
      node.input_slope = static_cast<float>(cases.size() % 3) / 2;
      const int odd = node.stride == 1 ? 1 : 0;
      const Shape shape{row.batch, row.height + odd, row.width + odd, row.input_channels};
      const Graph graph = ending_in(node, row.input_channels, row.sources);
      cases.push_back(make_case(text(kind, ' ', shape.batch, 'x', shape.height, 'x', shape.width, ' ',
                                     graph.channels(graph.nodes.back().sources), "->", row.channels),
                                graph, shape, true));
    }
  }
}

/// A generator in small: a thin output that is read again by a thin input and by an ordinary layer.
Graph rereading_graph(Norm norm) {
  Graph graph;
  const int down = graph.add({"down", {0}, 1, 11, 4, 2, false, true, norm});
  const int first = graph.add({"first", {down}, 0, 1, 4, 2, true, true, Norm::kNone, true});
  const int again = graph.add({"again", {first}, 0.2F, 6, 4, 2, false, false, norm});
  const int up = graph.add({"up", {again, down}, 0.2F, 2, 4, 2, true, false, norm});
  graph.outputs = {first, graph.add({"second", {up, first, 0}, 0, 3, 3, 1, false, true, Norm::kBatch, true})};
  return graph;
}

/// From [channels][pixels], as the reference stores them.
std::vector<float> interleave(const std::vector<float>& planes, size_t channels) {
  std::vector<float> result(planes.size());
  const size_t pixels = planes.size() / channels;
  for (size_t i = 0; i < planes.size(); ++i) result[i % pixels * channels + i / pixels] = planes[i];
  return result;
}

}  // namespace

void make_small_whole(std::vector<float>& values, const std::string& name) {
  values = named_noise(name, values.size());
  for (float& value : values) value = value > 0.7F ? 1.F : value < -0.7F ? -1.F : 0.F;
}

std::vector<float> OperationCase::input() const {
  std::vector<float> values = named_noise(name, shape.elements());
  if (exact) make_small_whole(values, name);
  return values;
}

double OperationCase::error(const Backend& backend) const {
  // The back end gets raw intensities, some out of range, and must scale and clip them itself.
  std::vector<float> raw = input();
  for (float& value : raw) value = 128 + 64 * value * (std::abs(value) == 1 ? 1.5F : 1);
  const std::vector<double> expected = run_plainly(network, shape, input());
  return relative_l2_error(run_on(backend, network, shape, raw, 2, InputScaling::from_range(64, 192)),
                           std::vector<float>(expected.begin(), expected.end()));
}

std::vector<OperationCase> operation_cases() {
  std::vector<OperationCase> cases;
  add_convolutions(cases);
  for (const Norm norm : {Norm::kBatch, Norm::kInstance}) {
    const std::string name = norm == Norm::kBatch ? "batch norm" : "instance norm";
    cases.push_back(
        make_case(name, ending_in({.channels = 21, .kernel = 3, .norm = norm}, 2, {7}), {3, 9, 15, 2}, false));
    cases.push_back(make_case(name + ", outputs read again", rereading_graph(norm), {2, 10, 6, 1}, false));
  }
  cases.push_back(make_case("compact stain", compact_stain_unet(), {2, 32, 48, 1}, false));
  cases.push_back(make_case("compact nuclei", compact_nucleus_unet(), {2, 40, 24, 1}, false));
  return cases;
}

Arrays ReferenceCase::expected(const Path& folder) const {
  const File file(folder / ("forward-" + name + ".safetensors"), File::Mode::kRead);
  return parse_safetensors(file.read(0, file.size_bytes())).arrays;
}

std::vector<float> ReferenceCase::input() const {
  std::vector<float> planes = named_noise("hoechst", kPatch.elements());
  const std::vector<float> stains = named_noise("stains", kPatch.elements() * (graph.input_channels - 1));
  planes.insert(planes.end(), stains.begin(), stains.end());
  return interleave(planes, graph.input_channels);
}

double ReferenceCase::error(const Backend& backend, const Network& formula_network, const Path& folder) const {
  const Shape shape{1, kPaperPatchPx, kPaperPatchPx, graph.input_channels};
  return relative_l2_error(run_on(backend, formula_network, shape, input(), available_cores()),
                           interleave(expected(folder).at("output").values, graph.channels(graph.outputs)));
}

std::vector<ReferenceCase> reference_cases() {
  return {{"mutual-batch-8", hoechstgan_generator(Layout::kMutual, Norm::kBatch, 8), false},
          {"mutual-instance-8", hoechstgan_generator(Layout::kMutual, Norm::kInstance, 8), false},
          {"mutual-batch-64", hoechstgan_generator(Layout::kMutual, Norm::kBatch, 64), true},
          {"mutual-instance-64", hoechstgan_generator(Layout::kMutual, Norm::kInstance, 64), true},
          {"shared-batch-64", hoechstgan_generator(Layout::kShared, Norm::kBatch, 64), true},
          {"single-batch-64", hoechstgan_generator(Layout::kSingle, Norm::kBatch, 64), true},
          {"patchgan-batch-64", patchgan(3, Norm::kBatch, 64), true}};
}

}  // namespace scanstain::testing
