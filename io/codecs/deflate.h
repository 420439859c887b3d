#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

// zlib streams. In a predicted image only runs of zeros repeat, so `deflate` looks for nothing else, and writes with
// ISA-L's Huffman codes.
namespace scanstain {

/// The result is valid until this thread's next call.
std::string_view deflate(std::span<const std::byte> plain);

/// Returns the bytes written; empty if the stream is damaged, fails its checksum or does not fit.
std::optional<size_t> inflate(std::span<const std::byte> compressed, std::span<std::byte> plain);

}  // namespace scanstain
