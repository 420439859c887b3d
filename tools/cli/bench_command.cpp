#include <iostream>

#include "common/json.h"
#include "model/architectures.h"
#include "tools/cli/commands.h"
#include "tools/inference_benchmark.h"

namespace scanstain {
namespace {

struct BenchArguments {
  std::string architecture = "hoechstgan-mcd", norm = "batch";
  int filters = kPaperFilters, repeats = 5;
  EngineOptions engine{.batch = 16};
  bool json = false;
};

void bench_inference(const BenchArguments& arguments) {
  const auto backend = std::move(candidate_backends(arguments.engine).front());
  const Graph graph = named_architecture(arguments.architecture,
                                         arguments.norm == "batch" ? Norm::kBatch : Norm::kInstance, arguments.filters);
  const Shape input{arguments.engine.batch, kPaperPatchPx, kPaperPatchPx, graph.input_channels};
  const double rate = images_per_second(*backend, with_formula_weights(graph), input, arguments.engine.threads,
                                        arguments.repeats, backend->is_gpu() ? 20 : 1);
  const double gigaflop = 2e-9 * graph.multiply_adds(input.height, input.width);
  const char* precision = precision_name(backend->precision());
  if (arguments.json)
    std::cout << json_text({{"job", "infer"},
                            {"arch", arguments.architecture},
                            {"backend", backend->name()},
                            {"precision", precision},
                            {"batch", input.batch},
                            {"threads", arguments.engine.threads},
                            {"gflop_per_patch", gigaflop},
                            {"patches_per_s", rate}});
  else
    std::cout << rate << " patches a second: " << arguments.architecture << " on " << backend->name() << " in "
              << precision << ", batch " << input.batch;
  std::cout << '\n';
}

}  // namespace

void add_bench_command(CLI::App& app) {
  const auto arguments = std::make_shared<BenchArguments>();
  CLI::App& parent = *app.add_subcommand("bench", "Measure speed")->require_subcommand(1);
  parent.footer("Example: scanstain bench infer --arch hoechstgan-mcd --batch 16 --json");
  CLI::App& command = *parent.add_subcommand("infer", "Time a network on batches of 256 x 256 patches");
  command.add_option("--arch", arguments->architecture, "The network")
      ->check(CLI::IsMember(architecture_names()))
      ->capture_default_str();
  command.add_option("--norm", arguments->norm, "For the paper's networks")
      ->check(CLI::IsMember({"batch", "instance"}));
  command.add_option("--filters", arguments->filters, "For the paper's networks (default: 64)")->check(within(1, 128));
  command.add_option("--repeats", arguments->repeats, "Timed rounds; the median counts")->check(within(1, 1000));
  add_engine_options(command, arguments->engine);
  command.add_flag("--json", arguments->json, "Print JSON");
  command.callback([arguments] { bench_inference(*arguments); });
}

}  // namespace scanstain
