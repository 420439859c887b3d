#include <iostream>

#include "tools/archive/cohort.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {

void add_cohort_command(CLI::App& app) {
  struct Arguments {
    std::vector<Path> folders;
    Path output;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand("cohort", "Gather result folders into one table");
  command.footer("Example: scanstain cohort /srv/scanstain/slides -o cohort.csv");
  command.add_option("FOLDERS", arguments->folders, "Result folders, or folders that hold them")
      ->required()
      ->check(CLI::ExistingDirectory);
  command.add_option("-o,--output", arguments->output, "The table to write")->required();
  command.callback([arguments] {
    const std::vector<Outcome> outcomes = find_outcomes(arguments->folders);
    if (outcomes.empty()) throw Error("there is no summary.json in or below ", arguments->folders.front().string());
    replace_file(arguments->output, cohort_table(outcomes, arguments->output.parent_path()));
    const auto failed = std::ranges::count_if(outcomes, [](auto& one) { return !one.failure.empty(); });
    std::cout << std::ssize(outcomes) - failed << " done, " << failed << " failed\n"
              << "Table: " << printable(arguments->output) << '\n';
  });
}

}  // namespace scanstain
