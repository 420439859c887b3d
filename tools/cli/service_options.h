#pragma once

#include "io/settings_file.h"
#include "tools/cli/commands.h"
#include "tools/remote/service_link.h"

// How the service is configured, and how other commands find it.
namespace scanstain {

/// Gives `command`'s options that the command line left unset their values from the file.
void apply_configuration(CLI::App& command, const Path& file);

struct AccessChoices {
  std::string address;
  Path trusted_certificates, token_file, configuration;

  /// Without an address it is this machine's service, as its configuration describes it.
  ServiceAccess resolve(const CLI::App& program) const;
};
/// --to, --tls-ca, --token-file and --config.
void add_access_options(CLI::App& command, AccessChoices& choices);

}  // namespace scanstain
