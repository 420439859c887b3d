#pragma once

#include <string>
#include <vector>

#include "model/coding.h"
#include "model/network.h"

namespace scanstain {

constexpr int kPaperPatchPx = 256;
constexpr int kPaperFilters = 64, kCompactFilters = 32;
constexpr double kPaperPixelUm = 0.227;

/// single: one encoder and decoder. shared: a second decoder on that encoder. mutual: the generated CD3 is encoded too.
/// twice: a single network for each stain, side by side.
enum class Layout { kSingle, kShared, kMutual, kTwice };

Graph hoechstgan_generator(Layout layout, Norm norm, int filters);
Graph patchgan(int input_channels, Norm norm, int filters, const std::string& name = "disc.0");

/// The results of each decoder's blocks 1 to 3, where the paper has dropout.
std::vector<int> dropout_tensors(const Graph& generator);
/// The result of the node that reads the generated CD3, if the generator is mutual.
std::optional<int> second_encoder_tensor(const Graph& generator);

/// A mutual generator with a second input channel, which `e2` reads in place of the generated CD3.
Network with_replaceable_cd3(Network generator);

/// For CD3 (0) or CD8 (1).
Coding output_coding(const Graph& generator, int stain);

/// The starter networks. Both end in logits: CD3 and CD8 for each pixel, and a nucleus map for every second pixel.
Graph compact_stain_unet(int filters = kCompactFilters, Norm norm = Norm::kBatch);
Graph compact_nucleus_unet();
/// From red, green and blue to a logit for each pixel.
Graph compact_glomerulus_unet(int filters = kCompactFilters);

std::vector<std::string> architecture_names();
Graph named_architecture(const std::string& name, Norm norm, int filters);

}  // namespace scanstain
