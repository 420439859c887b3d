#pragma once

#include <array>
#include <string>
#include <string_view>

#include "common/image.h"

namespace scanstain {

using Rgb = std::array<uint8_t, 3>;

/// Makes text safe in an element or a quoted attribute.
std::string escape_html(std::string_view plain);

/// A PNG to use as the source of an <img>.
std::string png_data_url(const Image<Rgb>& picture);

}  // namespace scanstain
