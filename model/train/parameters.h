#pragma once

#include "model/train/training_device.h"

namespace scanstain {

struct OptimiserSettings {
  float beta1 = 0.9F, beta2 = 0.99F;
  float weight_decay = 0;  ///< Decoupled, and only on the convolutions' weights.
  /// The inner convolutions step along their orthogonalised momentum instead, which learns more in a short run.
  bool muon = false;
};

/// The float32 master weights of some networks on a device, with their gradients and their optimiser's moments.
/// Each of these is one block, so that an update or a sum over ranks is a few long operations.
class Parameters {
 public:
  /// `layout` gives names and dimensions. All values start at zero.
  Parameters(TrainingDevice& device, const Arrays& layout, const OptimiserSettings& settings);

  /// Null if the node has no such array.
  float* weights(const Node& node, const char* part) const { return find(weights_, node, part); }
  float* gradients(const Node& node, const char* part) const { return find(gradients_, node, part); }

  /// Takes the weights, and the moments if they are there, from arrays that may hold others too.
  void write(const Arrays& arrays) const;
  /// Moments are named after their weights, with ".first" and ".second".
  Arrays read(bool with_moments) const;
  Arrays read_gradients() const;

  /// What the device's `UpdateState` must hold before an update that follows `updates` others.
  formulas::UpdateState next_state(float learning_rate, float loss_scale, int updates) const;
  /// An operation: sums the gradients over the ranks, and steps unless they overflowed.
  void update(formulas::UpdateState* state) const;

 private:
  enum Rule { kMuon, kDecayed, kPlain, kNotTrained, kRules };
  struct Entry {
    Array array;  // without values
    Rule rule;
    size_t offset;
  };
  struct Layout {
    std::map<std::string, Entry> entries;
    std::array<size_t, kRules + 1> starts;  // of each rule's arrays, and the end
    size_t muon_floats = 0;

    Layout(const Arrays& arrays, bool muon);
  };

  float* find(const DeviceArray<float>& block, const Node& node, const char* part) const;
  void read_into(Arrays& arrays, const DeviceArray<float>& block, const char* suffix) const;
  formulas::Updated from(size_t offset, const formulas::UpdateState* state, float weight_decay) const;
  void update_by_muon(const Entry& entry, const formulas::UpdateState* state, float* scratch) const;

  TrainingDevice& device_;
  OptimiserSettings settings_;
  Layout layout_;
  DeviceArray<float> weights_, gradients_, first_, second_, muon_scratch_;
};

/// An operation: brings all singular values of a row-major matrix of unit length near 1 and keeps its singular vectors.
/// `scratch` has room for the matrix and two squares of its rows. Returns where the result is.
const float* orthogonalise(TrainingDevice& device, float* matrix, int rows, int columns, float* scratch);

}  // namespace scanstain
