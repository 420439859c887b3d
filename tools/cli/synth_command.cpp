#include <iostream>

#include "io/slide_choices.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"
#include "tools/synthetic_slide.h"

namespace scanstain {
namespace {

struct SynthArguments {
  SyntheticSettings settings;
  Path output;
  bool quiet = false;
};

int64_t synthesise(const SynthArguments& arguments) {
  if (1e-9 * arguments.settings.width * arguments.settings.height > kMaxGigapixels)
    throw Error("a slide may have at most ", kMaxGigapixels, " gigapixels");
  const SyntheticSlide slide(arguments.settings);
  ConsoleProgress progress(arguments.quiet);
  ThreadPool pool(available_cores());
  save_slide(slide, slide.info(), arguments.output, {}, pool, progress);
  return slide.count_nuclei();
}

}  // namespace

void add_synth_command(CLI::App& app) {
  const auto arguments = std::make_shared<SynthArguments>();
  SyntheticSettings& settings = arguments->settings;
  CLI::App& command = *app.add_subcommand("synth", "Generate a synthetic slide, for trying and timing the program");
  command.footer("Example: scanstain synth -o synthetic.ome.tif --width 8000 --height 6000");
  command.add_option("-o,--output", arguments->output, "The OME-TIFF to write")->required();
  add_quiet_flag(command, arguments->quiet);
  command.add_flag("--with-stains", settings.with_stains, "Add made-up CD3 and CD8 channels");
  command.option_defaults()->always_capture_default();
  command.add_option("--width", settings.width, "In pixels")->check(within(1, kMaxSidePx));
  command.add_option("--height", settings.height, "In pixels")->check(within(1, kMaxSidePx));
  command.add_option("--pixel-size", settings.pixel_size_um, "In micrometres")
      ->check(within(kFinestPixelUm, kCoarsestPixelUm));
  command.add_option("--spacing", settings.spacing_um, "Between nuclei, in micrometres")->check(within(7, 100));
  command.add_option("--seed", settings.seed, "The same seed gives the same slide");
  command.callback([arguments] {
    const int64_t nuclei = synthesise(*arguments);
    std::cout << "Wrote a synthetic slide with " << nuclei << " made-up nuclei: " << printable(arguments->output)
              << '\n';
  });
}

}  // namespace scanstain
