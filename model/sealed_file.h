#pragma once

#include "model/safetensors.h"

namespace scanstain {

/// A kind of safetensors file whose metadata names its format and version, and holds a SHA-256 of all other bytes.
struct SealedFormat {
  const char* noun;  ///< The format is called scanstain-NOUN.
  int version;

  std::string seal(Safetensors contents) const;
  /// Throws if the bytes are of another format or version, or are damaged.
  Safetensors open(std::string_view bytes) const;
};

/// Whether these are the bytes that have that checksum. It parses nothing.
bool is_sealed_with(std::string_view bytes, const std::string& sha256);

}  // namespace scanstain
