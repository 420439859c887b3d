#include <csignal>
#include <iostream>

#include "calibration/scanner_profile.h"
#include "firmware-host/service/folder_watcher.h"
#include "firmware-host/service/server.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct ServeArguments {
  ServiceOptions service;
  ServerOptions server;
  ModelChoices models;
  EngineOptions engine;
  Path profile, token_file;
  std::vector<Path> watched;
  SourceChoices sources;
  double keep_free_gb = 1, quiet_s = 5, idle_s = 600, end_after_s = 6 * 3600;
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

void serve(ServeArguments arguments) {
  if (!arguments.token_file.empty()) arguments.server.rules.token = read_token(arguments.token_file);
  arguments.server.rules.idle_time = Seconds(arguments.idle_s);
  arguments.server.check();
  if (!arguments.profile.empty())
    arguments.service.profile =
        profile_text(parse_profile(read_small_file(arguments.profile, kLargestProfileBytes), arguments.profile));
  arguments.service.kept_free_bytes = static_cast<uint64_t>(arguments.keep_free_gb * 1e9);
  arguments.service.silence_to_end = Seconds(arguments.end_after_s);
  arguments.sources.quiet_time = Seconds(arguments.quiet_s);

  // Blocked before any thread starts, so that only this one takes them.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&stop_signals, number);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);  // the service outlives whatever reads its log

  Log log;
  Service service(arguments.service, {arguments.models.load_stain(), arguments.models.load_nuclei(), arguments.engine},
                  log);
  const Server server(arguments.server, service, log);
  std::optional<FolderWatcher> watcher;
  if (!arguments.watched.empty()) watcher.emplace(arguments.watched, arguments.sources, service, log);
  std::cout << "Listening on " << server.address().name() << std::endl;
  int number = 0;
  sigwait(&stop_signals, &number);
  pthread_sigmask(SIG_UNBLOCK, &stop_signals, nullptr);  // a second one ends the process at once, which is safe too
  log.note("Stopping. Unfinished slides go on at the next start.");
}

}  // namespace

void add_serve_command(CLI::App& app) {
  const auto arguments = std::make_shared<ServeArguments>();
  CLI::App& command = *app.add_subcommand("serve", "Stain slides while they are scanned");
  command.footer("Example: scanstain serve --data /srv/scanstain --watch /mnt/scanner --profile 20x.json");
  command
      .add_option("--data", arguments->service.data_folder,
                  "The folder for the spool, and for results in slides/SLIDE_ID")
      ->required();
  command.add_option("--profile", arguments->profile,
                     "From scanstain calibrate (default: learnt from each slide, which is slower)");
  command.add_option("--watch", arguments->watched, "A folder that gains Squid scans, NDTiff data sets or slide files")
      ->check(CLI::ExistingDirectory);
  add_source_options(command, arguments->sources);
  CLI::Option* certificate =
      command.add_option("--tls-cert", arguments->server.tls.certificate, "The service's certificate, as PEM");
  certificate->needs(
      command.add_option("--tls-key", arguments->server.tls.key, "Its private key, as PEM")->needs(certificate));
  command.add_option("--token-file", arguments->token_file, "A file with the secret that clients must send");
  add_model_options(command, arguments->models);
  add_engine_options(command, arguments->engine);
  command.option_defaults()->always_capture_default();
  command.add_option("--address", arguments->server.address.host, "Any but loopback needs TLS and a token");
  command.add_option("--port", arguments->server.address.port, "0 takes a free one")->check(within(0, 65535));
  command.add_option("--keep-free", arguments->keep_free_gb, "Gigabytes of the disk that no slide may count on")
      ->check(within(0, 1e6));
  command.add_option("--settle", arguments->quiet_s, "Seconds without change before a watched file counts as written")
      ->check(within(0, 3600));
  command.add_option("--idle-timeout", arguments->idle_s, "Seconds before a silent link is closed")
      ->check(within(0.1, 1e6));
  command.add_option("--end-after", arguments->end_after_s, "Seconds without a frame before a slide is ended")
      ->check(within(1, 1e8));
  command.callback([arguments] { serve(*arguments); });
}

}  // namespace scanstain
