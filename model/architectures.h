#pragma once

#include <string>
#include <vector>

#include "model/graph.h"

namespace scanstain {

constexpr int kPaperPatchPx = 256;
constexpr int kPaperFilters = 64;

/// single: one encoder and decoder. shared: a second decoder on that encoder. mutual: the generated CD3 is encoded too.
enum class Layout { kSingle, kShared, kMutual };

Graph hoechstgan_generator(Layout layout, Norm norm, int filters);
Graph patchgan(int input_channels, Norm norm, int filters, const std::string& name = "disc.0");

/// The starter networks. Both end in logits: CD3 and CD8 for each pixel, and a nucleus map for every second pixel.
Graph compact_stain_unet();
Graph compact_nucleus_unet();

std::vector<std::string> architecture_names();
Graph named_architecture(const std::string& name, Norm norm, int filters);

}  // namespace scanstain
