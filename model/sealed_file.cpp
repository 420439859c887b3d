#include "model/sealed_file.h"

#include <openssl/evp.h>

#include <array>
#include <iomanip>
#include <memory>

#include "common/error.h"

namespace scanstain {
namespace {

constexpr std::string_view kChecksumKey = R"("sha256":")";
constexpr size_t kChecksumDigits = 64;

size_t checksum_position(std::string_view bytes) {
  const size_t key = bytes.find(kChecksumKey);
  if (key == std::string_view::npos || key + kChecksumKey.size() + kChecksumDigits > bytes.size())
    throw Error("it has no checksum");
  return key + kChecksumKey.size();
}

/// Of every byte but the checksum's own digits.
std::string checksum(std::string_view bytes) {
  const size_t position = checksum_position(bytes);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string_view rest = bytes.substr(position + kChecksumDigits);
  std::array<unsigned char, kChecksumDigits / 2> digest{};
  if (!context || EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) != 1 ||
      EVP_DigestUpdate(context.get(), bytes.data(), position) != 1 ||
      EVP_DigestUpdate(context.get(), rest.data(), rest.size()) != 1 ||
      EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1)
    throw Error("OpenSSL cannot compute SHA-256");
  std::string digits;
  for (const int byte : digest) digits += text(std::hex, std::setw(2), std::setfill('0'), byte);
  return digits;
}

}  // namespace

std::string SealedFormat::seal(Safetensors contents) const {
  contents.metadata["format"] = text("scanstain-", noun);
  contents.metadata["version"] = text(version);
  contents.metadata["sha256"] = std::string(kChecksumDigits, '0');
  std::string bytes = serialise_safetensors(contents);
  bytes.replace(checksum_position(bytes), kChecksumDigits, checksum(bytes));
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
