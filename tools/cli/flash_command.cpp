#include <iostream>

#include "common/json.h"
#include "io/html_page.h"
#include "model/signature.h"
#include "tools/cli/console_progress.h"
#include "tools/cli/service_options.h"

namespace scanstain {
namespace {

constexpr size_t kPartBytes = 1 << 20;
constexpr Seconds kTestTime{900};

struct FlashArguments {
  AccessChoices access;
  Path model, key;
  bool rolls_back = false, shows_log = false, json = false, quiet = false;
};

std::string entry_text(const Json& entry) {
  const auto words = [&](const char* pointer) { return printable(entry.value(Json::json_pointer(pointer), "")); };
  if (entry.at("outcome") == "refused") return "Refused: " + words("/reason");
  return text("Slot ", words("/slot"), entry.at("outcome") == "unchanged" ? " was already active" : " is active",
              ", with ", words("/models/stain/name"), " (", words("/models/stain/sha256").substr(0, 12), ") and ",
              words("/models/nuclei/name"), " (", words("/models/nuclei/sha256").substr(0, 12), ").");
}

std::string report_text(const Json& entry) {
  std::string lines;
  if (entry.contains("backend"))
    lines += text("Signed by ", printable(entry.at("signer")), ". It passed its known-answer test on ",
                  printable(entry.at("backend")), ", ", printable(entry.at("precision")), ", and needs up to ",
                  gigabytes(entry.at("memory_bytes")), " of memory.\n");
  if (const double speed = entry.value("tissue_mm2_per_s", 0.0); speed > 0)
    lines += text("The networks take ", std::setprecision(3), speed,
                  " mm² of tissue a second: ", duration_text(15 * 15 / speed), " for 15 x 15 mm.\n");
  lines += entry_text(entry) + '\n';
  if (entry.at("outcome") == "switched")
    lines += "A slide that has begun keeps its models. To undo this: scanstain flash --rollback\n";
  return lines;
}

wire::Reply send_model(const FlashArguments& arguments, ServiceLink& link) {
  const File file(arguments.model, File::Mode::kRead);
  wire::Request request;
  request.mutable_flash()->set_size_bytes(file.size_bytes());
  if (!arguments.key.empty())
    request.mutable_flash()->set_signature(sign_model_file(arguments.model, arguments.key));
  else if (std::filesystem::exists(signature_path(arguments.model)))
    request.mutable_flash()->set_signature(read_small_file(signature_path(arguments.model), kLargestSignatureBytes));
  wire::Reply reply = link.ask(request);
  ConsoleProgress progress(arguments.quiet || arguments.json);
  progress.begin("sending", static_cast<int64_t>(file.size_bytes()));
  for (uint64_t sent = 0; !reply.has_report();) {
    const size_t bytes = std::min<uint64_t>(kPartBytes, file.size_bytes() - sent);
    request.mutable_model_part()->set_data(file.read(sent, bytes));
    sent += bytes;
    progress.advance(static_cast<int64_t>(bytes));
    reply = link.ask(request, kTestTime);
  }
  return reply;
}

void show_log(ServiceLink& link, bool as_json) {
  wire::Request request;
  request.mutable_inspect();
  const Json status = parse_json(link.ask(request).report().json());
  for (const Json& entry : status.at("models").at("log")) {
    if (as_json)
      std::cout << entry.dump(-1, ' ', true) << '\n';
    else
      std::cout << printable(text(entry.value("time", ""), ' ', entry.value("action", ""),
                                  entry.contains("from") ? " from " : "", entry.value("from", ""), ". "))
                << entry_text(entry) << '\n';
  }
}

void flash(const FlashArguments& arguments, const CLI::App& program) {
  if (arguments.model.empty() && !arguments.rolls_back && !arguments.shows_log)
    throw Error("name a model to flash, or give --rollback or --log");
  ServiceLink link(arguments.access.resolve(program));
  if (arguments.shows_log) return show_log(link, arguments.json);
  wire::Request rollback;
  rollback.mutable_rollback();
  try {
    const Json entry = parse_json(
        (arguments.rolls_back ? link.ask(rollback, kTestTime) : send_model(arguments, link)).report().json());
    std::cout << (arguments.json ? entry.dump(-1, ' ', true) + '\n' : report_text(entry));
  } catch (const LinkLost& lost) {
    throw Error("the link was lost (", lost.what(),
                "); the device has either the old models or the new, and scanstain status says which");
  } catch (const Refused& refused) {
    throw Error(refused.what(), ". The device's models are as they were");
  }
}

}  // namespace

void add_flash_command(CLI::App& app) {
  const auto arguments = std::make_shared<FlashArguments>();
  CLI::App& command = *app.add_subcommand("flash", "Put a signed model on a device, or go back to the one before");
  command.footer(
      "Example: scanstain flash my.model --key lab.key --to stainer.example --tls-ca cert.pem --token-file token");
  CLI::Option* model = command.add_option("MODEL", arguments->model, "A staining or nucleus model");
  command.add_option("--key", arguments->key, "Sign it with this private key (default: use MODEL.sig)")->needs(model);
  CLI::Option* rollback =
      command.add_flag("--rollback", arguments->rolls_back, "Switch to the other slot")->excludes(model);
  command.add_flag("--log", arguments->shows_log, "List the last flashes, rollbacks and refusals")
      ->excludes(model)
      ->excludes(rollback);
  add_access_options(command, arguments->access);
  command.add_flag("--json", arguments->json, "Print entries of the device's log, as JSON lines");
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments, &app] { flash(*arguments, app); });
}

}  // namespace scanstain
