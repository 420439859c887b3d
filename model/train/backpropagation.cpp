#include "model/train/backpropagation.h"

#include "common/error.h"

namespace scanstain {
namespace {

using Kind = formulas::TensorMap::Kind;

size_t slice_sums(const Shape& shape) { return static_cast<size_t>(slices_of(shape).in_group()) * shape.channels; }

}  // namespace

Backpropagation::Backpropagation(TrainingDevice& device, Graph graph, const Parameters& parameters, const Shape& input,
                                 PassSettings settings)
    : device_(device), graph_(std::move(graph)), parameters_(parameters), settings_(std::move(settings)) {
  const std::vector<Shape> shapes = graph_.shapes(input.batch, input.height, input.width);
  size_t most_sums = 0, most_coefficients = 0, most_joined = 0;
  for (int tensor = 0; tensor < std::ssize(shapes); ++tensor) {
    const Shape& shape = shapes[tensor];
    size_t joined = shape.pixels() * device.stored_channels(shape.channels), joined_sources = 0;
    for (const int source : tensor > 0 ? node(tensor).sources : std::vector<int>{})
      joined_sources += shapes[source].pixels() * device.stored_channels(shapes[source].channels);
    most_joined = std::max({most_joined, joined, joined_sources});
    most_sums = std::max(most_sums, slice_sums(shape) * device.team().size());
    most_coefficients = std::max<size_t>(most_coefficients, static_cast<size_t>(shape.batch) * shape.channels);
  }
  if (most_joined >= size_t{1} << 30) throw Error("a tensor would have more than 2^30 values; use a smaller --batch");
  joined_.memory = device.allocate(most_joined * device.value_bytes());
  sums_.emplace(device, most_sums);
  coefficients_.emplace(device, 3 * most_coefficients);
  for (int tensor = 0; tensor < std::ssize(shapes); ++tensor) {
    const Shape& shape = shapes[tensor];
    Stage& stage = stages_.emplace_back();
    stage.value = stage.normalised = stage.convolved = device.make_tensor(shape);
    stage.gradient = device.make_tensor(shape);
    if (tensor == 0) continue;
    stage.layer = device.make_layer(graph_, node(tensor), shapes,
                                    settings_.with_input_gradient || node(tensor).sources != std::vector{0});
    if (node(tensor).norm != Norm::kNone) {
      stage.value = stage.normalised = device.make_tensor(shape);
      stage.moments.emplace(device, 2 * groups(tensor) * shape.channels);
    }
    if (node(tensor).tanh) stage.value = device.make_tensor(shape);
  }
  if (settings_.composited > 0) composite_ = device.make_tensor(shapes[node(settings_.composited).sources.front()]);
}

int Backpropagation::groups(int tensor) const {
  return node(tensor).norm == Norm::kInstance ? stages_.front().value.shape.batch : 1;
}

std::vector<Tensor> Backpropagation::sources(int tensor) const {
  if (tensor == settings_.composited) return {composite_};
  std::vector<Tensor> result;
  for (const int source : node(tensor).sources) result.push_back(stages_[source].value);
  return result;
}

/// Grouped by image for instance norm, over the team's whole batch for batch norm, and otherwise over this rank's.
formulas::Slices Backpropagation::sum_slices(const Tensor& a, const Tensor& b, Norm over, bool centres_a) {
  const Shape& shape = a.shape;
  Team& team = device_.team();
  const bool shared = over == Norm::kBatch;
  device_.sum_slices(a, b, centres_a, sums_->data() + (shared ? team.rank() * slice_sums(shape) : 0));
  if (shared) team.gather(sums_->data(), slice_sums(shape) * sizeof(formulas::SliceSums));
  return {sums_->data(), shape.channels, shape.height * shape.width,
          over == Norm::kInstance ? 1 : shape.batch * (shared ? team.size() : 1)};
}

formulas::Moments Backpropagation::moments(int tensor) const {
  const DeviceArray<float>& both = *stages_[tensor].moments;
  return {both.data(), both.data() + both.size() / 2};
}

formulas::TensorMap Backpropagation::norm_map(Kind kind, int tensor) const {
  float* first = coefficients_->data();
  const size_t count = coefficients_->size() / 3;
  return {.kind = kind,
          .affine = {first, first + count, first + 2 * count},
          .image_coefficients = node(tensor).norm == Norm::kInstance ? node(tensor).channels : 0};
}

void Backpropagation::drop_if_wanted(int tensor, const Tensor& values) {
  if (std::count(settings_.dropped.begin(), settings_.dropped.end(), tensor) == 0) return;
  device_.map({.kind = Kind::kDropout,
               .seed = settings_.dropout_seed,
               .stream = static_cast<uint32_t>(tensor),
               .first_index = static_cast<uint32_t>(device_.team().rank() * values.shape.elements())},
              values, values, values);
}

void Backpropagation::load_weights() {
  for (int tensor = 1; tensor < std::ssize(stages_); ++tensor)
    device_.aside(tensor % device_.lanes(), [&] {
      stages_[tensor].layer->load(parameters_.weights(node(tensor), "conv.weight"),
                                  parameters_.weights(node(tensor), "conv.bias"));
    });
  device_.rejoin();
}

void Backpropagation::normalise(int tensor) {
  const Stage& stage = stages_[tensor];
  const auto array = [&](const char* part) { return parameters_.weights(node(tensor), part); };
  const formulas::TensorMap map = norm_map(Kind::kScale, tensor);
  device_.run(formulas::Normalise{sum_slices(stage.convolved, stage.convolved, node(tensor).norm, true),
                                  {array("norm.weight"), array("norm.bias"), array("norm.running_mean"),
                                   array("norm.running_var")},
                                  moments(tensor),
                                  map.affine,
                                  settings_.norm_momentum,
                                  kNormEpsilon},
              groups(tensor) * node(tensor).channels);
  device_.map(map, stage.convolved, stage.convolved, stage.normalised);
}

void Backpropagation::forward(float* input, float* output, FloatChannels real) {
  device_.import_floats({input, graph_.input_channels}, stages_.front().value);
  for (int tensor = 1; tensor < std::ssize(stages_); ++tensor) {
    const Stage& stage = stages_[tensor];
    if (tensor == settings_.composited) {
      device_.import_floats(real, composite_);
      device_.map({.kind = Kind::kComposite, .factor = settings_.beta}, stages_[node(tensor).sources.front()].value,
                  composite_, composite_);
    }
    stage.layer->forward(sources(tensor), stage.convolved);
    if (node(tensor).norm != Norm::kNone) normalise(tensor);
    if (node(tensor).tanh) device_.map({Kind::kTanh}, stage.normalised, stage.normalised, stage.value);
    drop_if_wanted(tensor, stage.value);
  }
  for (const int tensor : graph_.outputs) {
    device_.export_floats(stages_[tensor].value, {output, graph_.channels(graph_.outputs)});
    output += graph_.channels(tensor);
  }
}

void Backpropagation::normalise_backward(int tensor, Weights weight_gradients) {
  const Stage& stage = stages_[tensor];
  const auto gradient_of = [&](const char* part) {
    return weight_gradients == Weights::kIgnored ? nullptr : parameters_.gradients(node(tensor), part);
  };
  const formulas::TensorMap map = norm_map(Kind::kMix, tensor);
  device_.run(
      formulas::NormGradient{sum_slices(stage.gradient, stage.convolved, node(tensor).norm, false),
                             parameters_.weights(node(tensor), "norm.weight"), moments(tensor), map.affine,
                             gradient_of("norm.weight"), gradient_of("norm.bias"),
                             1 / static_cast<float>(device_.team().size()), weight_gradients == Weights::kAdded},
      groups(tensor) * node(tensor).channels);
  device_.map(map, stage.gradient, stage.convolved, stage.gradient);
}

void Backpropagation::add_gradient(int tensor, const Tensor& from, int first_channel, const Tensor& activated,
                                   float slope, const float* factor) {
  Stage& stage = stages_[tensor];
  device_.map({.kind = Kind::kActivationGradient, .adds = stage.has_gradient, .slope = slope, .factor = factor}, from,
              activated, stage.gradient, first_channel);
  stage.has_gradient = true;
}

void Backpropagation::add_source_gradients(int tensor) {
  const std::vector<Tensor> read = sources(tensor);
  joined_.shape = read.front().shape;
  joined_.shape.channels = 0;
  for (const Tensor& source : read) joined_.shape.channels += device_.stored_channels(source.shape.channels);
  stages_[tensor].layer->input_gradient(stages_[tensor].gradient, joined_);
  int first_channel = 0;
  for (size_t i = 0; i < read.size(); ++i) {
    add_gradient(node(tensor).sources[i], joined_, first_channel, read[i], node(tensor).input_slope,
                 tensor == settings_.composited ? settings_.beta : nullptr);
    first_channel += device_.stored_channels(read[i].shape.channels);
  }
}

void Backpropagation::backward(float* output_gradient, Weights weight_gradients, float* input_gradient) {
  for (Stage& stage : stages_) stage.has_gradient = false;
  for (const int tensor : graph_.outputs) {
    Stage& stage = stages_[tensor];
    joined_.shape = stage.gradient.shape;
    device_.import_floats({output_gradient, graph_.channels(graph_.outputs)}, joined_);
    add_gradient(tensor, joined_, 0, joined_, 1, nullptr);
    output_gradient += graph_.channels(tensor);
  }
  const bool adds = weight_gradients == Weights::kAdded;
  for (int tensor = static_cast<int>(stages_.size()) - 1; tensor > 0; --tensor) {
    const Stage& stage = stages_[tensor];
    const Node& made_by = node(tensor);
    drop_if_wanted(tensor, stage.gradient);
    if (made_by.tanh) device_.map({Kind::kTanhGradient}, stage.gradient, stage.normalised, stage.gradient);
    if (made_by.norm != Norm::kNone) normalise_backward(tensor, weight_gradients);
    if (weight_gradients != Weights::kIgnored) {
      // A norm removes any bias before it. Rounding errors in place of that zero would send Adam on a random walk.
      if (made_by.bias && made_by.norm == Norm::kNone)
        device_.run(formulas::BiasGradient{sum_slices(stage.gradient, stage.gradient, Norm::kNone, false),
                                           parameters_.gradients(made_by, "conv.bias"), adds},
                    made_by.channels);
      device_.aside(tensor % std::min(2, device_.lanes()), [&] {
        stage.layer->weight_gradient(sources(tensor), stage.gradient, adds,
                                     parameters_.gradients(made_by, "conv.weight"));
      });
    }
    if (input_gradient != nullptr || made_by.sources != std::vector{0}) add_source_gradients(tensor);
  }
  device_.rejoin();
  if (input_gradient != nullptr)
    device_.export_floats(stages_.front().gradient, {input_gradient, graph_.input_channels});
}

}  // namespace scanstain
