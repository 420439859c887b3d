#include <sys/stat.h>

#include <iostream>

#include "model/signature.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct SigningArguments {
  Path model, key;
};

void write_key_pair(const Path& private_key) {
  const Path public_key = private_key.string() + ".pub";
  for (const Path& path : {private_key, public_key})
    if (std::filesystem::exists(path))
      throw Error(path.string(), " exists, and a key is never replaced; choose another name with -o");
  const KeyPair pair = generate_key_pair();
  replace_file(public_key, pair.public_pem);
  umask(S_IRWXG | S_IRWXO);
  replace_file(private_key, pair.private_pem);
  std::cout << "Private key, to keep on the workstation: " << printable(private_key)
            << "\nPublic key, for the device's --trust: " << printable(public_key) << '\n';
}

}  // namespace

void add_signing_commands(CLI::App& parent) {
  const auto arguments = std::make_shared<SigningArguments>();
  CLI::App& keygen = *parent.add_subcommand("keygen", "Make an Ed25519 key pair to sign models with");
  keygen.footer("Example: scanstain model keygen -o lab.key");
  keygen.add_option("-o,--output", arguments->key, "The private key; the public one gets .pub added")->required();
  keygen.callback([arguments] { write_key_pair(arguments->key); });

  CLI::App& sign =
      *parent.add_subcommand("sign", "Write MODEL.sig, so that someone without the key can flash the model");
  sign.footer("Example: scanstain model sign my.model --key lab.key");
  sign.add_option("MODEL", arguments->model, "A model file")->required();
  sign.add_option("--key", arguments->key, "The private key")->required();
  sign.callback([arguments] {
    replace_file(signature_path(arguments->model), sign_model_file(arguments->model, arguments->key));
    std::cout << "Signature: " << printable(signature_path(arguments->model)) << '\n';
  });
}

}  // namespace scanstain
