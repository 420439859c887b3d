#include "model/sealed_file.h"

#include "common/error.h"
#include "model/sha256.h"

namespace scanstain {
namespace {

constexpr std::string_view kChecksumKey = R"("sha256":")";

size_t checksum_position(std::string_view bytes) {
  const size_t key = bytes.find(kChecksumKey);
  if (key == std::string_view::npos || key + kChecksumKey.size() + kSha256Digits > bytes.size())
    throw Error("it has no checksum");
  return key + kChecksumKey.size();
}

/// Of every byte but the checksum's own digits.
std::string checksum(std::string_view bytes) {
  const size_t position = checksum_position(bytes);
  return sha256_digits({bytes.substr(0, position), bytes.substr(position + kSha256Digits)});
}

}  // namespace

bool is_sealed_with(std::string_view bytes, const std::string& sha256) {
  const size_t claim = bytes.find(text(kChecksumKey, sha256));
  return claim != std::string_view::npos && claim == bytes.find(kChecksumKey) && checksum(bytes) == sha256;
}

std::string SealedFormat::seal(Safetensors contents) const {
  contents.metadata["format"] = text("scanstain-", noun);
  contents.metadata["version"] = text(version);
  contents.metadata["sha256"] = std::string(kSha256Digits, '0');
  std::string bytes = serialise_safetensors(contents);
  bytes.replace(checksum_position(bytes), kSha256Digits, checksum(bytes));
  return bytes;
}

Safetensors SealedFormat::open(std::string_view bytes) const {
  Safetensors file = parse_safetensors(bytes);
  if (file.metadata["format"] != text("scanstain-", noun))
    throw Error("it is a safetensors file, but not a scanstain ", noun);
  if (file.metadata["sha256"] != checksum(bytes))
    throw Error("its checksum does not match, so it is damaged; copy it again");
  if (file.metadata["version"] != text(version))
    throw Error("it has format version ", file.metadata["version"], " and this release reads version ", version,
                "; upgrade scanstain");
  return file;
}

}  // namespace scanstain
