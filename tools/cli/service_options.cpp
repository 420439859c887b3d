#include "tools/cli/service_options.h"

namespace scanstain {
namespace {

constexpr const char* kInstalledConfiguration = "/etc/scanstain/scanstain.conf";

std::vector<Setting> read_configuration(const CLI::App& serve, const Path& file) {
  std::vector<std::string> keys;
  for (const CLI::Option* option : serve.get_options())
    if (const std::string& key = option->get_single_name(); key != "help" && key != "config") keys.push_back(key);
  std::vector<Setting> settings = read_settings_file(file, keys);
  for (Setting& setting : settings) {
    const std::string type = serve.get_option("--" + setting.key)->get_type_name();
    if (type.starts_with("FLOAT")) {
      const size_t comma = setting.value.find(',');
      if (comma != std::string::npos && comma + 4 == setting.value.size() && setting.value.front() != '0')
        throw Error(setting.place, ": the comma in '", setting.value,
                    "' may mark decimals or thousands; write it without one");
      std::replace(setting.value.begin(), setting.value.end(), ',', '.');
    }
    if (type.starts_with(kFileType) || type.starts_with(kFolderType))
      setting.value = file.parent_path() / setting.value;
  }
  return settings;
}

}  // namespace

void apply_configuration(CLI::App& command, const Path& file) {
  std::set<CLI::Option*> from_file;
  for (const Setting& setting : read_configuration(command, file)) {
    CLI::Option* option = command.get_option("--" + setting.key);
    if (option->count() > 0 && !from_file.contains(option)) continue;
    if (!from_file.insert(option).second && option->get_expected_max() == 1)
      throw Error(setting.place, ": '", setting.key, "' is set twice");
    try {
      option->add_result(setting.value)->run_callback();
    } catch (const CLI::Error& error) {
      throw Error(setting.place, ": ", error.what());
    }
  }
}

ServiceAccess AccessChoices::resolve(const CLI::App& program) const {
  ServiceAccess access{Address::parse(address.empty() ? "localhost" : address), {trusted_certificates}};
  Path token = token_file;
  if (address.empty() && (!configuration.empty() || std::filesystem::exists(kInstalledConfiguration))) {
    for (const auto& [key, value, place] : read_configuration(
             *program.get_subcommand("serve"), configuration.empty() ? kInstalledConfiguration : configuration)) {
      if (key == "address") access.address.host = value == "0.0.0.0" ? "127.0.0.1" : value == "::" ? "::1" : value;
      if (key == "port") access.address.port = Address::parse("localhost:" + value).port;
      if (key == "tls-cert" && trusted_certificates.empty()) access.trust = {value, true};
      if (key == "token-file" && token_file.empty()) token = value;
    }
  }
  if (!token.empty()) access.token = read_token(token);
  return access;
}

void add_access_options(CLI::App& command, AccessChoices& choices) {
  CLI::Option* address =
      command.add_option("--to", choices.address, "The service, as HOST or HOST:PORT (default: this machine's)");
  command.add_option("--tls-ca", choices.trusted_certificates, "Use TLS, and trust this PEM certificate");
  command.add_option("--token-file", choices.token_file, "A file with the service's token");
  command
      .add_option("--config", choices.configuration,
                  text("That of this machine's service (default: ", kInstalledConfiguration, ')'))
      ->excludes(address);
}

}  // namespace scanstain
