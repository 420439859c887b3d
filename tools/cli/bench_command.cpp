#include <iostream>

#include "common/json.h"
#include "model/architectures.h"
#include "tools/benchmark.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/training/ranks.h"
#include "tools/training/training_run.h"

namespace scanstain {
namespace {

struct BenchArguments {
  std::string architecture = "hoechstgan-mcd";
  std::optional<int> filters;
  std::optional<Norm> norm;
  int repeats = 5;
  EngineOptions engine{.batch = 16};
  bool json = false;
};

void report(const BenchArguments& arguments, const char* job, const std::string& backend, Precision precision,
            double rate, const Json& more) {
  Json facts{{"job", job},
             {"arch", arguments.architecture},
             {"backend", backend},
             {"precision", precision_name(precision)},
             {"batch", arguments.engine.batch},
             {"threads", arguments.engine.threads}};
  facts.update(more);
  facts["patches_per_s"] = rate;
  if (arguments.json)
    std::cout << json_text(facts) << '\n';
  else
    std::cout << rate << " patches a second: " << printable(arguments.architecture) << " on " << backend << " in "
              << precision_name(precision) << ", batch " << arguments.engine.batch << '\n';
}

void bench_inference(const BenchArguments& arguments) {
  const auto backend = std::move(candidate_backends(arguments.engine).front());
  const Graph graph = named_architecture(arguments.architecture, arguments.norm.value_or(Norm::kBatch),
                                         arguments.filters.value_or(kPaperFilters));
  const Shape input{arguments.engine.batch, kPaperPatchPx, kPaperPatchPx, graph.input_channels};
  const double rate = images_per_second(*backend, with_formula_weights(graph), input, arguments.engine.threads,
                                        arguments.repeats, backend->is_gpu() ? 20 : 1);
  report(arguments, "infer", backend->name(), backend->precision(), rate,
         {{"gflop_per_patch", 2e-9 * graph.multiply_adds(input.height, input.width)}});
}

void bench_training(const BenchArguments& arguments) {
  Recipe recipe = named_recipe(arguments.architecture, arguments.filters, arguments.norm);
  recipe.batch = arguments.engine.batch;
  recipe.crop_px = kPaperPatchPx;
  const std::unique_ptr<Team> hosts = join_ranks();
  const auto device = open_training_device(arguments.engine, *hosts);
  const double rate = trained_images_per_second(*device, recipe, arguments.repeats, device->is_gpu() ? 10 : 1);
  if (hosts->rank() == 0)
    report(arguments, "train", device->name(), device->precision(), rate,
           {{"ranks", hosts->size()}, {"parameters", recipe.count_parameters()}});
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto arguments = std::make_shared<BenchArguments>();
  CLI::App& parent = *app.add_subcommand("bench", "Measure speed")->require_subcommand(1);
  parent.footer("Example: scanstain bench infer --arch hoechstgan-mcd --batch 16 --json");
  CLI::App& infer = *parent.add_subcommand("infer", "Time a network on batches of 256 x 256 patches");
  infer.add_option("--arch", arguments->architecture, "The network")
      ->check(CLI::IsMember(architecture_names()))
      ->capture_default_str();
  infer.callback([arguments] { bench_inference(*arguments); });
  CLI::App& train = *parent.add_subcommand("train", "Time whole training steps on batches of 256 x 256 patches");
  train.footer("Example: scanstain bench train --arch hoechstgan-mcd --filters 16 --batch 8 --json");
  train.add_option("--arch", arguments->architecture, "A recipe of scanstain train")->capture_default_str();
  train.callback([arguments] { bench_training(*arguments); });
  for (CLI::App* command : {&infer, &train}) {
    add_size_options(*command, arguments->filters, arguments->norm);
    command->add_option("--repeats", arguments->repeats, "Timed rounds; the median counts")->check(within(1, 1000));
    add_engine_options(*command, arguments->engine);
    command->add_flag("--json", arguments->json, "Print JSON");
  }
}

}  // namespace scanstain
