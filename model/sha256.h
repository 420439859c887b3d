#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace scanstain {

constexpr size_t kSha256Digits = 64;

/// Of the parts one after another, in lower-case hexadecimal.
std::string sha256_digits(std::initializer_list<std::string_view> parts);
bool is_sha256(std::string_view digits);

}  // namespace scanstain
