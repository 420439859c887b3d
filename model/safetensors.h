#pragma once

#include <string_view>

#include "model/network.h"

namespace scanstain {

/// The contents of a safetensors file whose arrays are all float32.
struct Safetensors {
  std::map<std::string, std::string> metadata;
  Arrays arrays;
};

/// Throws on anything malformed. Headers may have 1 MiB and nest 8 deep.
Safetensors parse_safetensors(std::string_view bytes);
std::string serialise_safetensors(const Safetensors& contents);

}  // namespace scanstain
