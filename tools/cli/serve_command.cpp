#include <sys/resource.h>

#include <csignal>
#include <iostream>

#include "calibration/scanner_profile.h"
#include "firmware-host/console/console.h"
#include "firmware-host/service/folder_watcher.h"
#include "tools/cli/console_progress.h"
#include "tools/cli/service_options.h"

namespace scanstain {
namespace {

struct ServeArguments {
  ServiceOptions service;
  ServerOptions server;
  ModelChoices models;
  std::optional<uint16_t> console_port;
  Path configuration, profile, token_file;
  std::vector<Path> watched;
  SourceChoices sources;
  double keep_free_gb = 1, quiet_s = 5, idle_s = 600, end_after_s = 6 * 3600, warn_after_s = 60;
};

/// Lines on stderr, without times: the journal or the terminal adds those.
class Log final : public Progress {
 public:
  void note(const std::string& message) override {
    const std::lock_guard lock(mutex_);
    std::cerr << printable(message) + '\n';
  }

 private:
  std::mutex mutex_;
};

void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void serve(ServeArguments arguments) {
  if (arguments.service.data_folder.empty()) throw Error("--data is required, on the command line or in --config");
  if (arguments.server.tls.certificate.empty() != arguments.server.tls.key.empty())
    throw Error("--tls-cert and --tls-key go together");
  if (!arguments.token_file.empty()) arguments.server.rules.token = read_token(arguments.token_file);
  arguments.server.rules.idle_time = Seconds(arguments.idle_s);
  arguments.server.check();
  if (!arguments.profile.empty())
    arguments.service.profile =
        profile_text(parse_profile(read_small_file(arguments.profile, kLargestProfileBytes), arguments.profile));
  arguments.service.kept_free_bytes = static_cast<uint64_t>(arguments.keep_free_gb * 1e9);
  arguments.service.silence_to_end = Seconds(arguments.end_after_s);
  arguments.service.silence_to_warn = Seconds(arguments.warn_after_s);
  arguments.service.models.stain = arguments.models.stain;
  arguments.service.models.nuclei = arguments.models.nuclei;
  allow_all_descriptors();
  arguments.sources.quiet_time = Seconds(arguments.quiet_s);

  // Blocked before any thread starts, so that only this one takes them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&stop_signals, number);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // the service outlives whatever reads its log

  Log log;
  Service service(arguments.service, log);
  const Server server(arguments.server, service, log);
  ConsoleServer console(arguments.server, arguments.console_port, service, log);
  std::optional<FolderWatcher> watcher;
  if (!arguments.watched.empty()) watcher.emplace(arguments.watched, arguments.sources, service, log);
  std::cout << text("Listening on ", server.address().name(), "\nConsole at ", console.url(), '\n') << std::flush;
  notify_systemd("READY=1");
  for (const timespec second{1, 0}; sigtimedwait(&stop_signals, nullptr, &second) < 0;) {
    if (!service.is_stuck()) notify_systemd("WATCHDOG=1");
    console.console().close_deleted_slides();
  }
  notify_systemd("STOPPING=1");
  pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);  // a second one ends the process at once, which is safe too
  log.note("Stopping. Unfinished slides go on at the next start.");
}

}  // namespace

void add_serve_command(CLI::App& app) {
  const auto arguments = std::make_shared<ServeArguments>();
  CLI::App& command = *app.add_subcommand("serve", "Stain slides while they are scanned");
  command.footer("Example: scanstain serve --data /srv/scanstain --watch /mnt/scanner --profile 20x.json");
  const auto add_path = [&](const char* name, auto& value, const char* type, const char* help) {
    return command.add_option(name, value, help)->type_name(type);
  };
  add_path("--config", arguments->configuration, kFileType,
           "Lines of OPTION = VALUE, for the options that are not given here");
  add_path("--data", arguments->service.data_folder, kFolderType,
           "Required: the folder for the spool, the models, and results in slides/SLIDE_ID");
  add_path("--profile", arguments->profile, kFileType,
           "From scanstain calibrate (default: learnt from each slide, which is slower)");
  add_path("--watch", arguments->watched, kFolderType,
           "A folder that gains Squid scans, NDTiff data sets or slide files")
      ->check(CLI::ExistingDirectory);
  add_source_options(command, arguments->sources);
  add_path("--tls-cert", arguments->server.tls.certificate, kFileType, "The service's certificate, as PEM");
  add_path("--tls-key", arguments->server.tls.key, kFileType, "Its private key, as PEM");
  add_path("--token-file", arguments->token_file, kFileType,
           "A file with the secret that clients and browsers must send");
  add_path("--trust", arguments->service.models.trusted_keys, kFileType,
           "A public key, or a folder of *.pub, whose models may be flashed")
      ->check(CLI::ExistingPath);
  add_model_options(command, arguments->models);
  add_engine_options(command, arguments->service.models.engine);
  add_path("--system-root", arguments->service.system_root, kFolderType,
           "Where proc/ and sys/ are, for a container (default: /)");
  command
      .add_option("--console-port", arguments->console_port,
                  text("0 takes a free one (default: ", kDefaultConsolePort, ", or a free one)"))
      ->check(within(0, 65535));
  command.option_defaults()->always_capture_default();
  command.add_option("--address", arguments->server.address.host, "Any but loopback needs TLS and a token");
  command.add_option("--port", arguments->server.address.port, "0 takes a free one")->check(within(0, 65535));
  command.add_option("--keep-free", arguments->keep_free_gb, "Gigabytes of the disk that no slide may count on")
      ->check(within(0, 1e6));
  command.add_option("--settle", arguments->quiet_s, "Seconds without change before a watched file counts as written")
      ->check(within(0, 3600));
  command.add_option("--idle-timeout", arguments->idle_s, "Seconds before a silent link is closed")
      ->check(within(0.1, 1e6));
  command.add_option("--warn-after", arguments->warn_after_s, "Seconds without a frame before the console warns")
      ->check(within(0.1, 1e8));
  command.add_option("--end-after", arguments->end_after_s, "Seconds without a frame before a slide is ended")
      ->check(within(1, 1e8));
  command.callback([arguments, &command] {
    if (!arguments->configuration.empty()) apply_configuration(command, arguments->configuration);
    serve(*arguments);
  });
}

}  // namespace scanstain
