#pragma once

#include <functional>

#include "model/backend.h"
#include "model/train/formulas/formula.h"
#include "model/train/formulas/tensor_map.h"
#include "model/train/team.h"

namespace scanstain {

/// Values in a device's own type, with `stored_channels` for each pixel.
struct Tensor {
  std::shared_ptr<std::byte> memory;
  Shape shape;
};

/// All of a tensor's slices as one group, without their sums.
inline formulas::Slices slices_of(const Shape& shape) {
  return {nullptr, shape.channels, shape.height * shape.width, shape.batch};
}

/// Some channels of a float32 array.
struct FloatChannels {
  float* first;
  int pixel_stride;
};

/// One node's activation and convolution, and their gradients. Weights are float32, laid out as in `Network`.
class TrainingLayer {
 public:
  virtual ~TrainingLayer() = default;
  /// Takes the copy that the other calls multiply by. `biases` may be null.
  virtual void load(const float* weights, const float* biases) = 0;
  virtual void forward(const std::vector<Tensor>& sources, const Tensor& output) = 0;
  /// For the sources after their activation, with their stored channels side by side.
  virtual void input_gradient(const Tensor& output_gradient, const Tensor& joined) = 0;
  virtual void weight_gradient(const std::vector<Tensor>& sources, const Tensor& output_gradient, bool adds,
                               float* gradient) = 0;
};

/// The few operations that a training step is made of. Their results never depend on timing or on the thread count.
class TrainingDevice {
 public:
  virtual ~TrainingDevice() = default;
  virtual std::string name() const = 0;
  virtual Precision precision() const = 0;
  virtual bool is_gpu() const = 0;
  /// Its calls take this device's memory, and count as operations.
  virtual Team& team() = 0;

  /// Zeroed. Throws if there is not enough.
  virtual std::shared_ptr<std::byte> allocate(size_t bytes) = 0;
  virtual int stored_channels(int channels) const = 0;
  virtual size_t value_bytes() const = 0;
  /// Between the host and the device, at once.
  virtual void copy(void* to, const void* from, size_t bytes) = 0;
  virtual std::unique_ptr<TrainingLayer> make_layer(const Graph& graph, const Node& node,
                                                    const std::vector<Shape>& shapes, bool with_input_gradient) = 0;

  /// `operations` alone may call layers and the members below, and must make the same calls every time. The result
  /// runs them and waits; it is valid until the next recording.
  virtual std::function<void()> record(std::function<void()> operations) = 0;

  /// A device may run `work` beside the other lanes and beside what follows, until `rejoin`. Calls do not nest, and
  /// must not use the team. Of layers' products, only the weights' gradients may run aside.
  virtual void aside(int /*lane*/, const std::function<void()>& work) { work(); }
  virtual void rejoin() {}
  virtual int lanes() const { return 1; }

  /// Calls a formula for `count` indices, and adds their sum to `*total` unless that is null.
  virtual void run(const formulas::Formula& formula, int count, float* total = nullptr) = 0;
  /// `a` may have more channels than the result, and is read from `first_channel`. `a` or `b` may be the result.
  virtual void map(const formulas::TensorMap& map, const Tensor& a, const Tensor& b, const Tensor& result,
                   int first_channel = 0) = 0;
  /// Writes [image][slice][channel]. With `centres_a`, the tensors must be the same.
  virtual void sum_slices(const Tensor& a, const Tensor& b, bool centres_a, formulas::SliceSums* sums) = 0;
  virtual void import_floats(FloatChannels from, const Tensor& to) = 0;
  virtual void export_floats(const Tensor& from, FloatChannels to) = 0;

  Tensor make_tensor(const Shape& shape) {
    return {allocate(shape.pixels() * stored_channels(shape.channels) * value_bytes()), shape};
  }
};

/// An array in a device's memory.
template <class Value>
class DeviceArray {
 public:
  DeviceArray(TrainingDevice& device, size_t count)
      : device_(&device), memory_(device.allocate(std::max<size_t>(count, 1) * sizeof(Value))), count_(count) {}

  Value* data() const { return reinterpret_cast<Value*>(memory_.get()); }
  size_t size() const { return count_; }
  void write(std::span<const Value> values, size_t first = 0) const {
    if (!values.empty()) device_->copy(data() + first, values.data(), values.size_bytes());
  }
  std::vector<Value> read(size_t first, size_t count) const {
    std::vector<Value> values(count);
    device_->copy(values.data(), data() + first, count * sizeof(Value));
    return values;
  }
  std::vector<Value> read() const { return read(0, count_); }

 private:
  TrainingDevice* device_;
  std::shared_ptr<std::byte> memory_;
  size_t count_;
};

}  // namespace scanstain
