#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace scanstain {

/// TIFF 6.0's LZW, until `plain` is full. Returns false if the stream is damaged or ends before that.
bool decode_lzw(std::string_view compressed, std::span<std::byte> plain);

}  // namespace scanstain
