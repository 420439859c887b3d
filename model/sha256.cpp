#include "model/sha256.h"

#include <openssl/evp.h>

#include <array>
#include <iomanip>
#include <memory>

#include "common/error.h"

namespace scanstain {

std::string sha256_digits(std::initializer_list<std::string_view> parts) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::array<unsigned char, kSha256Digits / 2> digest{};
  bool works = context && EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) == 1;
  for (const std::string_view part : parts)
    works = works && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  if (!works || EVP_DigestFinal_ex(context.get(), digest.data(), nullptr) != 1)
    throw Error("OpenSSL cannot compute SHA-256");
  std::string digits;
  for (const int byte : digest) digits += text(std::hex, std::setw(2), std::setfill('0'), byte);
  return digits;
}

bool is_sha256(std::string_view digits) {
  return digits.size() == kSha256Digits && digits.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace scanstain
