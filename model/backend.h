#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <span>
#include <string>

#include "model/network.h"

namespace scanstain {

enum class Precision { kFloat32, kBfloat16, kFloat16 };

inline const char* precision_name(Precision precision) {
  return precision == Precision::kFloat32 ? "fp32" : precision == Precision::kBfloat16 ? "bf16" : "fp16";
}

/// The relative L2 error that a back end may have against exact results.
constexpr double allowed_error(Precision precision) { return precision == Precision::kFloat32 ? 1e-4 : 0.02; }

/// Applied to every input value on the back end's own processor: clamp(x * scale + offset, -limit, limit).
struct InputScaling {
  float scale = 1, offset = 0, limit = std::numeric_limits<float>::max();

  /// Maps the intensities [low, high] to the [-1, 1] that networks take.
  static InputScaling from_range(double low, double high) {
    return {static_cast<float>(2 / (high - low)), static_cast<float>(-1 - 2 * low / (high - low)), 1};
  }
  float operator()(float value) const { return std::min(limit, std::max(-limit, value * scale + offset)); }
};

/// The memory for running a plan, for one thread at a time. A GPU overlaps one session's copies with another's work.
class Session {
 public:
  virtual ~Session() = default;
  /// Fill this before each run.
  virtual std::span<float> input() = 0;
  /// The result stays valid until the next run. An image's result does not depend on the rest of its batch.
  virtual std::span<const float> run(const InputScaling& scaling) = 0;
};

/// A network prepared for one input shape. It must outlive its sessions, which share its weights.
class Plan {
 public:
  virtual ~Plan() = default;
  /// The coarsest type that any layer multiplies in. It may be finer than the back end's.
  virtual Precision precision() const = 0;
  /// `threads` is how many CPU threads one run may use.
  virtual std::unique_ptr<Session> open_session(int threads) const = 0;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual std::string name() const = 0;
  virtual Precision precision() const = 0;
  virtual bool is_gpu() const = 0;
  /// If the caller will crop the graph's halo, saying so spares work; the output there is then undefined.
  virtual std::unique_ptr<Plan> plan(const Network& network, const Shape& input, int cropped_halo_px = 0) const = 0;
};

}  // namespace scanstain
