#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "common/error.h"

namespace scanstain {

/// Takes whole numbers and runs of bytes off the front of untrusted data, and throws rather than pass its end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::endian order = std::endian::little) : rest_(bytes), order_(order) {}

  std::string_view rest() const { return rest_; }

  std::string_view take(size_t count) {
    if (count > rest_.size()) throw Error("it is truncated or damaged");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class Whole>
  Whole number() {
    const std::string_view bytes = take(sizeof(Whole));
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size(); ++i)
      value = value << 8 | static_cast<uint8_t>(bytes[order_ == std::endian::big ? i : bytes.size() - 1 - i]);
    return static_cast<Whole>(value);
  }

 private:
  std::string_view rest_;
  std::endian order_;
};

}  // namespace scanstain
