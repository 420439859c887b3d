#include "tests/support/plain_training.h"

#include "tests/support/plain_network.h"

namespace scanstain::testing {
namespace {

float* floats(const Tensor& tensor) { return reinterpret_cast<float*>(tensor.memory.get()); }

class PlainLayer final : public TrainingLayer {
 public:
  PlainLayer(Node node, const Shape& in) : node_(std::move(node)), in_(in) {}

  void load(const float* weights, const float* biases) override { weights_ = weights, biases_ = biases; }
  void forward(const std::vector<Tensor>& sources, const Tensor& output) override {
    const std::vector<double> input = activated(sources);
    std::vector<double> sums(output.shape.elements());
    for (size_t i = 0; biases_ != nullptr && i < sums.size(); ++i) sums[i] = biases_[i % node_.channels];
    for_each_product(node_, in_, output.shape,
                     [&](size_t in, size_t out, size_t weight) { sums[out] += input[in] * weights_[weight]; });
    std::copy(sums.begin(), sums.end(), floats(output));
  }
  void input_gradient(const Tensor& output_gradient, const Tensor& joined) override {
    std::vector<double> sums(in_.elements());
    const float* gradient = floats(output_gradient);
    for_each_product(node_, in_, output_gradient.shape,
                     [&](size_t in, size_t out, size_t weight) { sums[in] += gradient[out] * weights_[weight]; });
    std::copy(sums.begin(), sums.end(), floats(joined));
  }
  void weight_gradient(const std::vector<Tensor>& sources, const Tensor& output_gradient, bool adds,
                       float* result) override {
    const std::vector<double> input = activated(sources);
    const float* gradient = floats(output_gradient);
    std::vector<double> sums(static_cast<size_t>(in_.channels) * node_.channels * node_.kernel * node_.kernel);
    if (adds) std::copy_n(result, sums.size(), sums.begin());
    for_each_product(node_, in_, output_gradient.shape,
                     [&](size_t in, size_t out, size_t weight) { sums[weight] += input[in] * gradient[out]; });
    std::copy(sums.begin(), sums.end(), result);
  }

 private:
  std::vector<double> activated(const std::vector<Tensor>& sources) const {
    std::vector<double> joined;
    for (size_t pixel = 0; pixel < in_.pixels(); ++pixel)
      for (const Tensor& source : sources)
        for (const float value : std::span(floats(source) + pixel * source.shape.channels, source.shape.channels))
          joined.push_back(value < 0 ? value * node_.input_slope : value);
    return joined;
  }

  Node node_;
  Shape in_;
  const float *weights_ = nullptr, *biases_ = nullptr;
};

class PlainDevice final : public TrainingDevice {
 public:
  std::string name() const override { return "plain"; }
  Precision precision() const override { return Precision::kFloat32; }
  bool is_gpu() const override { return false; }
  Team& team() override { return team_; }
  std::shared_ptr<std::byte> allocate(size_t bytes) override {
    const auto memory = std::make_shared<std::vector<std::byte>>(bytes);
    return {memory, memory->data()};
  }
  int stored_channels(int channels) const override { return channels; }
  size_t value_bytes() const override { return sizeof(float); }
  void copy(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  std::function<void()> record(std::function<void()> operations) override { return operations; }
  std::unique_ptr<TrainingLayer> make_layer(const Graph& graph, const Node& node, const std::vector<Shape>& shapes,
                                            bool) override {
    Shape in = shapes[node.sources.front()];
    in.channels = graph.channels(node.sources);
    return std::make_unique<PlainLayer>(node, in);
  }

  void run(const formulas::Formula& formula, int count, float* total) override {
    double sum = 0;
    for (int i = 0; i < count; ++i) sum += std::visit([&](const auto& chosen) { return chosen(i); }, formula);
    if (total != nullptr) *total += static_cast<float>(sum);
  }

  void map(const formulas::TensorMap& map, const Tensor& a, const Tensor& b, const Tensor& result,
           int first_channel) override {
    const int channels = result.shape.channels, image_values = static_cast<int>(result.shape.image_elements());
    for (int i = 0; i < static_cast<int>(result.shape.elements()); ++i)
      floats(result)[i] =
          (map.adds ? floats(result)[i] : 0) +
          map(map.kind, map.factor_value(), floats(a)[i / channels * a.shape.channels + first_channel + i % channels],
              floats(b)[i], i / image_values * map.image_coefficients + i % channels, i);
  }

  void sum_slices(const Tensor& a, const Tensor& b, bool centres_a, formulas::SliceSums* sums) override {
    const formulas::Slices slices = slices_of(a.shape);
    for (int i = 0; i < slices.in_group() * slices.channels; ++i) {
      const int slice = i / slices.channels, first = slices.first_pixel(slice) * slices.channels + i % slices.channels;
      const double centre = floats(b)[first];
      double plain = 0, product = 0;
      for (int at = first; at < first + slices.pixels(slice) * slices.channels; at += slices.channels) {
        const double value = floats(a)[at] - (centres_a ? centre : 0);
        plain += value;
        product += value * (floats(b)[at] - centre);
      }
      sums[i] = {floats(b)[first], static_cast<float>(plain), static_cast<float>(product)};
    }
  }

  void import_floats(FloatChannels from, const Tensor& to) override {
    for (size_t i = 0; i < to.shape.elements(); ++i) floats(to)[i] = at(from, i, to.shape.channels);
  }
  void export_floats(const Tensor& from, FloatChannels to) override {
    for (size_t i = 0; i < from.shape.elements(); ++i) at(to, i, from.shape.channels) = floats(from)[i];
  }

 private:
  static float& at(FloatChannels array, size_t index, int channels) {
    return array.first[index / channels * array.pixel_stride + index % channels];
  }

  Team team_;
};

}  // namespace

std::unique_ptr<TrainingDevice> make_plain_training_device() { return std::make_unique<PlainDevice>(); }

}  // namespace scanstain::testing
