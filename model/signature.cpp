#include "model/signature.h"

#include <openssl/crypto.h>
#include <openssl/pem.h>

#include <array>
#include <memory>

#include "common/json.h"
#include "model/model_file.h"
#include "model/sha256.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSignatureFormat = "scanstain-signature";
constexpr size_t kLargestKeyBytes = 16 << 10;

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Buffer = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Context = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;
using SignatureBytes = std::array<unsigned char, 64>;

enum class Half { kPrivate, kPublic };

Key read_key(const Path& path, Half half) {
  const std::string pem = read_small_file(path, kLargestKeyBytes);
  const Buffer buffer(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return 0; };
  Key key((half == Half::kPrivate ? PEM_read_bio_PrivateKey : PEM_read_bio_PUBKEY)(buffer.get(), nullptr, no_password,
                                                                                   nullptr),
          EVP_PKEY_free);
  if (!key || EVP_PKEY_id(key.get()) != EVP_PKEY_ED25519)
    throw Error(path.string(), " is not an Ed25519 ", half == Half::kPrivate ? "private" : "public",
                " key as scanstain model keygen writes it");
  return key;
}

std::string pem_of(EVP_PKEY* key, Half half) {
  const Buffer buffer(BIO_new(BIO_s_mem()), BIO_free);
  if ((half == Half::kPrivate ? PEM_write_bio_PrivateKey(buffer.get(), key, nullptr, nullptr, 0, nullptr, nullptr)
                              : PEM_write_bio_PUBKEY(buffer.get(), key)) != 1)
    throw Error("OpenSSL cannot write an Ed25519 key");
  char* start = nullptr;
  const auto bytes = static_cast<size_t>(BIO_get_mem_data(buffer.get(), &start));
  return {start, bytes};
}

std::vector<unsigned char> signed_message(const SignedModel& model) {
  const std::string message =
      text(kSignatureFormat, ' ', kSignatureFormatVersion, ' ', model.sha256, ' ', model.size_bytes);
  return {message.begin(), message.end()};
}

std::vector<Path> key_files(const std::vector<Path>& trusted) {
  std::vector<Path> files;
  for (const Path& place : trusted) {
    if (!fs::is_directory(place)) {
      files.push_back(place);
      continue;
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(place))
      if (entry.path().extension() == ".pub") files.push_back(entry);
  }
  return files;
}

std::pair<SignedModel, SignatureBytes> parse_signature(const std::string& source) {
  try {
    const Json fields = parse_json(source);
    if (fields.at("format") == kSignatureFormat && fields.at("version") != kSignatureFormatVersion)
      throw Error("its signature has format version ", json_text(fields.at("version")),
                  "; upgrade scanstain on the device");
    const SignedModel model{fields.at("sha256"), fields.at("size_bytes")};
    SignatureBytes bytes{};
    size_t length = 0;
    if (fields.at("format") == kSignatureFormat && is_sha256(model.sha256) &&
        OPENSSL_hexstr2buf_ex(bytes.data(), bytes.size(), &length, fields.at("ed25519").get<std::string>().c_str(),
                              '\0') == 1 &&
        length == bytes.size())
      return {model, bytes};
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): said below
  }
  throw Error("its signature file is damaged; sign the model again");
}

}  // namespace

KeyPair generate_key_pair() {
  const Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  if (!key) throw Error("OpenSSL cannot make an Ed25519 key");
  return {pem_of(key.get(), Half::kPrivate), pem_of(key.get(), Half::kPublic)};
}

std::string sign_model(const SignedModel& model, const Path& private_key) {
  const Key key = read_key(private_key, Half::kPrivate);
  const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::vector<unsigned char> message = signed_message(model);
  SignatureBytes bytes{};
  std::array<char, 2 * sizeof bytes + 1> digits{};
  size_t length = bytes.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), bytes.data(), &length, message.data(), message.size()) != 1 ||
      OPENSSL_buf2hexstr_ex(digits.data(), digits.size(), nullptr, bytes.data(), length, '\0') != 1)
    throw Error("OpenSSL cannot sign with ", private_key.string());
  const Json fields{{"format", kSignatureFormat},
                    {"version", kSignatureFormatVersion},
                    {"sha256", model.sha256},
                    {"size_bytes", model.size_bytes},
                    {"ed25519", digits.data()}};
  return json_text(fields, 2) + '\n';
}

std::string sign_model_file(const Path& model, const Path& private_key) {
  const std::string bytes = read_model_bytes(model);
  return sign_model({parse_model(bytes, model).sha256, bytes.size()}, private_key);
}

Verdict verify_signature(const std::string& signature, const std::vector<Path>& trusted) {
  if (signature.empty()) throw Error("it is not signed; give --key, or sign it with scanstain model sign");
  const auto [model, bytes] = parse_signature(signature);
  const std::vector<Path> files = key_files(trusted);
  if (files.empty()) throw Error("the device trusts no key yet; give it your public key, with serve's --trust");
  const std::vector<unsigned char> message = signed_message(model);
  std::string unreadable;
  for (const Path& file : files) {
    try {
      const Key key = read_key(file, Half::kPublic);
      const Context context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
      if (context && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
          EVP_DigestVerify(context.get(), bytes.data(), bytes.size(), message.data(), message.size()) == 1)
        return {model, file};
    } catch (const Error& error) {
      unreadable = text(" (also: ", error.what(), ')');
    }
  }
  throw Error("no key that the device trusts made its signature, or the signature was altered", unreadable);
}

}  // namespace scanstain
