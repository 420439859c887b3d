#include "tools/bare_network.h"

#include "common/error.h"
#include "model/architectures.h"
#include "model/run_once.h"
#include "model/train/backpropagation.h"
#include "tools/training/training_run.h"

namespace scanstain {
namespace {

std::vector<float> run_with_dropout(const Network& network, const Shape& shape, std::span<const float> pixels,
                                    const EngineOptions& engine, uint32_t seed) {
  const std::vector<int> dropped = dropout_tensors(network.graph);
  if (dropped.empty()) throw Error("--dropout is for the paper's generators, and this network has none");
  Team alone;
  const auto device = open_training_device(engine, alone);
  const Parameters parameters(*device, network.weights, {});
  const DeviceArray<float> input(*device, pixels.size()), output(*device, network.graph.output_shape(shape).elements());
  const DeviceArray<uint32_t> device_seed(*device, 1);
  parameters.write(network.weights);
  input.write(pixels);
  device_seed.write({&seed, 1});
  Backpropagation passes(*device, network.graph, parameters, shape,
                         {.dropped = dropped, .dropout_seed = device_seed.data()});
  device->record([&] {
    passes.load_weights();
    passes.forward(input.data(), output.data());
  })();
  return output.read();
}

}  // namespace

std::vector<ImageF> apply_network(const Network& network, const ImageF& input, const EngineOptions& engine,
                                  std::optional<uint32_t> dropout_seed) {
  if (!std::ranges::all_of(input.pixels, [](float value) { return std::isfinite(value); }))
    throw Error("the input holds NaN or an infinity");
  const Shape shape{1, input.rect.height, input.rect.width, 1}, out = network.graph.output_shape(shape);
  const std::vector<float> values =
      dropout_seed ? run_with_dropout(network, shape, input.pixels, engine, *dropout_seed)
                   : run_on(*candidate_backends(engine).front(), network, shape, input.pixels, engine.threads);
  std::vector<ImageF> planes(out.channels, ImageF({0, 0, out.width, out.height}));
  for (size_t i = 0; i < values.size(); ++i) planes[i % out.channels].pixels[i / out.channels] = values[i];
  return planes;
}

}  // namespace scanstain
