#pragma once

#include <vector>

#include "common/file.h"

// Ed25519 signatures of model files. docs/flashing.md describes the format.
namespace scanstain {

constexpr int kSignatureFormatVersion = 1;
constexpr size_t kLargestSignatureBytes = 4 << 10;

struct KeyPair {
  std::string private_pem, public_pem;
};
KeyPair generate_key_pair();

/// What a signature vouches for.
struct SignedModel {
  std::string sha256;
  uint64_t size_bytes = 0;
};

/// The text of a signature file.
std::string sign_model(const SignedModel& model, const Path& private_key);
/// The same, once the file has proved to be a sound model.
std::string sign_model_file(const Path& model, const Path& private_key);
inline Path signature_path(const Path& model) { return model.string() + ".sig"; }

struct Verdict {
  SignedModel model;
  Path signer;  ///< The public key's file.
};
/// `trusted` are public keys, or folders of them named *.pub. Throws with the reason unless one of them signed it.
Verdict verify_signature(const std::string& signature, const std::vector<Path>& trusted);

}  // namespace scanstain
