#include <iostream>

#include "io/text_table.h"
#include "sections/registration.h"
#include "sections/synthetic_matching.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct SectionsArguments {
  std::array<InputChoices, 2> inputs;
  MatchSettings matching{80};
  std::optional<MatchMethod> method;
  std::optional<int> associations;
  Path truth;
  SyntheticSections synthetic;
  int threads = 1;
  bool quiet = false;

  MatchSettings settings(int usual_associations) const {
    return {matching.max_distance, method.value_or(MatchMethod::kLocal), associations.value_or(usual_associations)};
  }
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
  const Spot x = map(1) - map.shift, y = map({0, 1}) - map.shift;
  std::cout << json_text({{"matrix", {{x.real(), y.real(), map.shift.real()}, {x.imag(), y.imag(), map.shift.imag()}}},
                          {"rotation_degrees", std::arg(x) * 180 / std::numbers::pi},
                          {"scale", std::abs(x)},
                          {"mirrored", map.is_mirrored()},
                          {"credibility", found.credibility}})
            << '\n';
}

std::vector<Spot> read_points(const Path& path) {
  constexpr double kFarthest = 1e9;
  const TextTable table(path, {"x", "y"});
  if (static_cast<size_t>(table.row_count()) > kMostStructures)
    throw Error(path.string(), " has more than the limit of ", kMostStructures, " rows");
  std::vector<Spot> points;
  for (int row = 0; row < table.row_count(); ++row)
    if (std::abs(points.emplace_back(table.number(row, 0), table.number(row, 1))) > kFarthest)
      throw Error(path.string(), " has a position more than ", kFarthest, " from the origin");
  return points;
}

Matches read_truth(const Path& path, size_t first_count, size_t second_count) {
  const TextTable table(path, {"a", "b"});
  Matches truth(first_count, kUnmatched);
  std::vector<bool> is_taken(second_count);
  for (int row = 0; row < table.row_count(); ++row) {
    const auto index = [&](int column, size_t count) {
      const double number = table.number(row, column);
      if (number < 0 || number >= static_cast<double>(count) || number != std::floor(number))
        throw Error(path.string(), ": ", number, " is not one of that section's ", count, " rows, counted from 0");
      return static_cast<int>(number);
    };
    const int a = index(0, first_count), b = index(1, second_count);
    if (truth[a] != kUnmatched || is_taken[b]) throw Error(path.string(), ": ", a, ",", b, " pairs a row twice");
    truth[a] = b;
    is_taken[b] = true;
  }
  return truth;
}

void print_matches(const SectionsArguments& arguments) {
  const std::vector<Spot> a = read_points(arguments.inputs[0].path), b = read_points(arguments.inputs[1].path);
  ThreadPool pool(arguments.threads);
  const Matches matches = match(a, b, arguments.settings(4), pool);
  if (!arguments.truth.empty()) {
    MatchScore score;
    score.add(matches, read_truth(arguments.truth, a.size(), b.size()), b.size());
    std::cout << json_text(score.json()) << '\n';
    return;
  }
  std::cout << "a,b\n";
  for (size_t i = 0; i < matches.size(); ++i)
    if (matches[i] != kUnmatched) std::cout << i << ',' << matches[i] << '\n';
}

void print_experiment(const SectionsArguments& arguments) {
  ThreadPool pool(arguments.threads);
  std::cout << json_text(score_synthetic(arguments.synthetic, arguments.settings(3), pool).json()) << '\n';
}

CLI::Option* add_matching_options(CLI::App& command, SectionsArguments& arguments, int usual_associations) {
  add_choice(command, "--method", arguments.method, {{"local", MatchMethod::kLocal}, {"paper", MatchMethod::kPaper}},
             "(default: local)");
  command.add_option("--neighbours", arguments.associations, text("The paper's N (default: ", usual_associations, ')'))
      ->check(within(1, 32));
  add_threads_option(command, arguments.threads);
  return command
      .add_option("--max-distance", arguments.matching.max_distance, "The farthest that two partners lie apart")
      ->check(within(1e-9, 1e9));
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

void add_sections_command(CLI::App& app) {
  const auto arguments = std::make_shared<SectionsArguments>();
  CLI::App& parent = *app.add_subcommand("sections", "Relate consecutive sections")->require_subcommand(1);
  parent.footer("Example: scanstain sections register he.svs cd3.svs");
  add_register(parent, arguments);

  CLI::App& matching = *parent.add_subcommand("match", "Print which rows of two tables are the same structures");
  matching.footer("Example: scanstain sections match a.csv b.csv --max-distance 300");
  matching.add_option("A", arguments->inputs[0].path, "A table with the columns x and y")->required();
  matching.add_option("B", arguments->inputs[1].path, "Another, roughly registered to it")->required();
  add_matching_options(matching, *arguments, 4)->required();
  matching.add_option("--truth", arguments->truth, "A table of the true pairs, a and b; print scores instead");
  matching.callback([arguments] { print_matches(*arguments); });

  CLI::App& experiment = *parent.add_subcommand("experiment", "Score matching on the paper's synthetic sections");
  experiment.footer("Example: scanstain sections experiment --shift 3 --unpaired 0.5 --method paper");
  SyntheticSections& synthetic = arguments->synthetic;
  add_matching_options(experiment, *arguments, 3)->capture_default_str();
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
