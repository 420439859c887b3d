#include "model/train/parameters.h"

#include "common/error.h"

namespace scanstain {

Parameters::Layout::Layout(const Arrays& arrays, bool muon) {
  constexpr size_t kAlignment = 64;  // the zeros that follow an array let a kernel read it in whole chunks
  constexpr int kFewestInnerChannels = 16;
  const auto rule_of = [&](const std::string& name, const Array& array) {
    if (!name.ends_with("conv.weight")) return is_trainable(name) ? kPlain : kNotTrained;
    return muon && std::min(array.dimensions.at(0), array.dimensions.at(1)) >= kFewestInnerChannels ? kMuon : kDecayed;
  };
  size_t offset = 0;
  for (const Rule rule : {kMuon, kDecayed, kPlain, kNotTrained}) {
    starts.at(rule) = offset;
    for (const auto& [name, array] : arrays) {
      if (rule_of(name, array) != rule) continue;
      entries[name] = {{array.dimensions, {}}, rule, offset};
      offset += (array.expected_size() + kAlignment - 1) / kAlignment * kAlignment;
      const size_t rows = array.dimensions[0];
      if (rule == kMuon) muon_floats = std::max(muon_floats, 1 + array.expected_size() + 2 * rows * rows);
    }
  }
  starts.back() = offset;
  if (offset > size_t{1} << 30) throw Error("the network has more than 2^30 weights; use fewer --filters");
}

Parameters::Parameters(TrainingDevice& device, const Arrays& layout, const OptimiserSettings& settings)
    : device_(device),
      settings_(settings),
      layout_(layout, settings.muon),
      weights_(device, layout_.starts.back()),
      gradients_(device, layout_.starts[kNotTrained]),
      first_(device, gradients_.size()),
      second_(device, gradients_.size()),
      muon_scratch_(device, layout_.muon_floats * device.lanes()) {}

float* Parameters::find(const DeviceArray<float>& block, const Node& node, const char* part) const {
  const auto found = layout_.entries.find(node.name + '.' + part);
  return found == layout_.entries.end() ? nullptr : block.data() + found->second.offset;
}

void Parameters::write(const Arrays& arrays) const {
  for (const auto& [name, entry] : layout_.entries) {
    for (const auto& [block, suffix] : {std::pair(&weights_, ""), {&first_, ".first"}, {&second_, ".second"}}) {
      const auto found = arrays.find(name + suffix);
      if (block != &weights_ && (found == arrays.end() || entry.rule == kNotTrained)) continue;
      if (found == arrays.end() || found->second.values.size() != entry.array.expected_size())
        throw Error("the weights '", name, suffix, "' are missing or do not suit the network");
      block->write(found->second.values, entry.offset);
    }
  }
}

void Parameters::read_into(Arrays& arrays, const DeviceArray<float>& block, const char* suffix) const {
  for (const auto& [name, entry] : layout_.entries)
    if (entry.offset < block.size())
      arrays[name + suffix] = {entry.array.dimensions, block.read(entry.offset, entry.array.expected_size())};
}

Arrays Parameters::read(bool with_moments) const {
  Arrays arrays;
  read_into(arrays, weights_, "");
  if (!with_moments) return arrays;
  read_into(arrays, first_, ".first");
  read_into(arrays, second_, ".second");
  return arrays;
}

Arrays Parameters::read_gradients() const {
  Arrays arrays;
  read_into(arrays, gradients_, "");
  return arrays;
}

formulas::UpdateState Parameters::next_state(float learning_rate, float loss_scale, int updates) const {
  const auto correction = [&](double beta) { return static_cast<float>(1 / (1 - std::pow(beta, updates + 1))); };
  return {learning_rate, 1 / loss_scale, correction(settings_.beta1), correction(settings_.beta2), 0};
}

formulas::Updated Parameters::from(size_t offset, const formulas::UpdateState* state, float weight_decay) const {
  return {weights_.data() + offset,
          gradients_.data() + offset,
          first_.data() + offset,
          second_.data() + offset,
          state,
          weight_decay};
}

void Parameters::update(formulas::UpdateState* state) const {
  if (gradients_.size() == 0) return;
  device_.team().sum(gradients_.data(), gradients_.size());
  device_.run(formulas::GradientSquare{gradients_.data(), state}, static_cast<int>(gradients_.size()),
              &state->gradient_square);
  int lane = 0;
  for (const auto& named : layout_.entries) {
    if (named.second.rule != kMuon) continue;
    device_.aside(lane,
                  [&] { update_by_muon(named.second, state, muon_scratch_.data() + lane * layout_.muon_floats); });
    lane = (lane + 1) % device_.lanes();
  }
  for (const Rule rule : {kDecayed, kPlain}) {
    const size_t start = layout_.starts.at(rule);
    device_.run(formulas::Adam{from(start, state, rule == kDecayed ? settings_.weight_decay : 0), settings_.beta1,
                               settings_.beta2},
                static_cast<int>(layout_.starts.at(rule + 1) - start));
  }
  device_.rejoin();
}

void Parameters::update_by_muon(const Entry& entry, const formulas::UpdateState* state, float* scratch) const {
  constexpr float kAdamStepRms = 0.2F;  // steps of this size let one learning rate serve both
  const formulas::Updated arrays = from(entry.offset, state, settings_.weight_decay);
  const int count = static_cast<int>(entry.array.expected_size()), rows = entry.array.dimensions[0];
  const int columns = count / rows;
  float* square = scratch;
  device_.run(formulas::Clear{square}, 1);
  device_.run(formulas::MuonMomentum{arrays}, count, square);
  device_.run(formulas::ToUnitLength{arrays.second, square}, count);
  const float* directions = orthogonalise(device_, arrays.second, rows, columns, square + 1);
  device_.run(formulas::MuonDescent{arrays, directions, kAdamStepRms * std::sqrt(static_cast<float>(columns))}, count);
}

const float* orthogonalise(TrainingDevice& device, float* matrix, int rows, int columns, float* scratch) {
  // Five Newton-Schulz steps: X becomes (a + b S + c S S) X, where S = X X'. The coefficients trade exactness for
  // speed.
  constexpr float kA = 3.4445F, kB = -4.775F, kC = 2.0315F;
  const int squared = rows * rows;
  float *square = scratch, *factor = square + squared, *next = factor + squared;
  for (int step = 0; step < 5; ++step, std::swap(matrix, next)) {
    device.run(formulas::MatrixProduct{matrix, matrix, square, rows, columns, true}, squared);
    device.run(formulas::MatrixProduct{square, square, factor, rows, rows, false, kC, kB, kA}, squared);
    device.run(formulas::MatrixProduct{factor, matrix, next, columns, rows, false}, rows * columns);
  }
  return matrix;
}

}  // namespace scanstain
