#include <iostream>
#include <ranges>

#include "sections/chains.h"
#include "sections/registration.h"
#include "sections/structure_file.h"
#include "sections/synthetic_matching.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/cli/sections_commands.h"

namespace scanstain {
namespace {

struct SectionsArguments {
  std::array<InputChoices, 2> inputs;
  std::vector<Path> tables, matrices;
  MatchChoices matching{0, 4}, synthetic_matching{80, 3};
  Path truth;
  SyntheticSections synthetic;
  int threads = 1;
  bool quiet = false;
};

void print_registration(const SectionsArguments& arguments) {
  ConsoleProgress progress(arguments.quiet);
  ThreadPool pool(arguments.threads);
  std::vector<Overview> overviews;
  for (const InputChoices& input : arguments.inputs) {
    const SlideFile file = open_slide_file(input.path);
    overviews.push_back(read_overview(file, one_scene(file, input.scene, progress), input.reading, pool, progress));
  }
  if (overviews[0].slide_pixel_um.has_value() != overviews[1].slide_pixel_um.has_value())
    progress.note("Only one slide states its pixel size, so the other's is taken to be the same.");
  const Registration found = register_sections(overviews[0], overviews[1], pool);
  const Affine& map = found.map;
  std::cout << json_text({{"matrix", matrix_json(map)},
                          {"rotation_degrees", map.degrees()},
                          {"scale", std::abs(map.turn + map.flip)},
                          {"mirrored", map.is_mirrored()},
                          {"credibility", found.credibility}})
            << '\n';
}

void print_matches(const SectionsArguments& arguments) {
  const auto points = arguments.tables | std::views::transform(read_points) | std::ranges::to<std::vector>();
  std::vector<Affine> to_next(points.size() - 1);
  if (!arguments.matrices.empty() && arguments.matrices.size() != to_next.size())
    throw Error("give --matrix once for each table but the last");
  std::transform(arguments.matrices.begin(), arguments.matrices.end(), to_next.begin(), read_matrix);
  ThreadPool pool(arguments.threads);
  const Links links = link_sections(points, to_next, arguments.matching.settings(), pool);
  if (!arguments.truth.empty()) {
    for (const MatchScore& score : links.scores(read_links(arguments.truth, links.counts)))
      std::cout << json_text(score.json()) << '\n';
    return;
  }
  const auto end_of = [&](size_t section) { return section + 1 < points.size() ? ',' : '\n'; };
  for (size_t section = 0; section < points.size(); ++section) std::cout << section_letter(section) << end_of(section);
  for (const Chain& chain : links.chains())
    for (size_t section = 0; section < points.size(); ++section) std::cout << chain[section] << end_of(section);
}

void print_experiment(const SectionsArguments& arguments) {
  ThreadPool pool(arguments.threads);
  std::cout << json_text(score_synthetic(arguments.synthetic, arguments.synthetic_matching.settings(), pool).json())
            << '\n';
}

void add_register(CLI::App& parent, const std::shared_ptr<SectionsArguments>& arguments) {
  CLI::App& command = *parent.add_subcommand("register", "Print the rigid map from A's pixels to B's, as JSON");
  command.footer("Example: scanstain sections register he.svs cd3.svs");
  for (const char letter : {'a', 'b'}) {
    InputChoices& input = arguments->inputs.at(letter - 'a');
    const std::string name = letter == 'a' ? "A" : "B";
    command.add_option(name, input.path, kInputHelp)->required();
    command.add_option(text("--channel-", letter), input.reading.channel,
                       "Of " + name + " (default: green, or nuclear)");
    command
        .add_option(text("--pixel-size-", letter), input.reading.pixel_size_um,
                    "In micrometres (default: from the file)")
        ->check(within(0.01, 1000));
    command.add_option(text("--scene-", letter), input.scene, "(default: the first)")->check(within(0, kMaxScenes));
  }
  add_threads_option(command, arguments->threads);
  add_quiet_flag(command, arguments->quiet);
  command.callback([arguments] { print_registration(*arguments); });
}

}  // namespace

CLI::Option* MatchChoices::add_to(CLI::App& command) {
  add_choice(command, "--method", method, {{"local", MatchMethod::kLocal}, {"paper", MatchMethod::kPaper}},
             "(default: local)");
  command.add_option("--neighbours", associations, text("The paper's N (default: ", associations, ')'))
      ->check(within(1, 32));
  return command.add_option("--max-distance", max_distance, "The farthest that two partners lie apart")
      ->check(within(1e-9, 1e9));
}

void add_sections_command(CLI::App& app) {
  const auto arguments = std::make_shared<SectionsArguments>();
  CLI::App& parent = *app.add_subcommand("sections", "Relate consecutive sections")->require_subcommand(1);
  parent.footer("Example: scanstain sections analyse a.svs b.svs --markers CD3=dab -o results");
  add_analysis_commands(parent);
  add_register(parent, arguments);

  CLI::App& matching =
      *parent.add_subcommand("match", "Print which rows of two or more tables are the same structures");
  matching.footer("Example: scanstain sections match a.csv b.csv --max-distance 300");
  matching.add_option("TABLES", arguments->tables, "With the columns x and y, each roughly registered to the next")
      ->required()
      ->expected(2, kMostSections);
  arguments->matching.add_to(matching)->required();
  matching.add_option("--matrix", arguments->matrices, "What sections register printed, for each table and the next")
      ->allow_extra_args(false);
  add_threads_option(matching, arguments->threads);
  matching.add_option("--truth", arguments->truth,
                      "A table of the true matches, like the output; print scores instead");
  matching.callback([arguments] { print_matches(*arguments); });

  CLI::App& experiment = *parent.add_subcommand("experiment", "Score matching on the paper's synthetic sections");
  experiment.footer("Example: scanstain sections experiment --shift 3 --unpaired 0.5 --method paper");
  SyntheticSections& synthetic = arguments->synthetic;
  arguments->synthetic_matching.add_to(experiment)->capture_default_str();
  add_threads_option(experiment, arguments->threads);
  experiment.option_defaults()->always_capture_default();
  experiment.add_option("--shift", synthetic.shift_sigma, "Each point's standard deviation")->check(within(0, 1e6));
  experiment.add_option("--unpaired", synthetic.unpaired_share, "Points added, as a share")->check(within(0, 5));
  experiment.add_option("--points", synthetic.points, "That have partners")->check(within(1, 300'000));
  experiment.add_option("--side", synthetic.side, "Of the square")->check(within(1, 1e9));
  experiment.add_option("--repeats", synthetic.repeats, "Pairs of sections")->check(within(1, 100'000));
  experiment.add_option("--seed", synthetic.seed, "For the points");
  experiment.callback([arguments] { print_experiment(*arguments); });
}

}  // namespace scanstain
