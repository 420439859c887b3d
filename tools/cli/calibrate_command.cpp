#include <iomanip>
#include <iostream>

#include "calibration/scan_calibration.h"
#include "firmware-host/service/admission.h"
#include "io/sources/scan_source.h"
#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

struct CalibrateArguments {
  Path input, output;
  SourceChoices choices;
};

Calibration calibrate_folder(const CalibrateArguments& arguments) {
  const auto source =
      std::filesystem::is_directory(arguments.input) ? open_scan_source(arguments.input, arguments.choices) : nullptr;
  if (!source) throw Error(arguments.input.string(), " is not a folder of raw frames from Squid or in NDTiff");
  for (int polls = 0; polls < 3; ++polls) source->poll();  // files count once they have been seen unchanged
  if (!source->description) throw Error(arguments.input.string(), " has no frames yet");
  RawScan scan{
      source->description->pixel_size_um(), {}, [&](int index, const Rect& part) { return source->read(index, part); }};
  for (const wire::Field& field : source->frames) {
    check_field(field, source->description->bit_depth());
    scan.frames.push_back(position_of(field));
  }
  Calibration found = calibrate(scan, {});
  if (found.seams.unmatched > found.seams.matched)
    throw Error(
        "the frames do not match where they should overlap, in any orientation of the stage; check the pixel size, ",
        scan.pixel_size_um, " um, and the positions");
  if (!found.profile.shading || found.seams.matched < 4)
    throw Error("only ", found.seams.matched,
                " overlap(s) show enough tissue; scan at least 3 x 3 frames of tissue with about 10% overlap");
  return found;
}

}  // namespace

void add_calibrate_command(CLI::App& app) {
  const auto arguments = std::make_shared<CalibrateArguments>();
  CLI::App& command =
      *app.add_subcommand("calibrate", "Estimate dark field, flat field and stage orientation from a raw scan");
  command.footer("Example: scanstain calibrate /mnt/scanner/tonsil_2027-01-02 -o 20x.json");
  command.add_option("INPUT", arguments->input, "A Squid or NDTiff folder with overlapping frames of tissue")
      ->required();
  command.add_option("-o,--output", arguments->output, "The profile to write, for serve --profile")->required();
  add_source_options(command, arguments->choices);
  for (const char* for_files : {"--z", "--t"}) command.remove_option(command.get_option(for_files));
  command.callback([arguments] {
    const Calibration found = calibrate_folder(*arguments);
    OutputFiles files(arguments->output.parent_path(), {arguments->input / "acquisition parameters.json"});
    files.create(arguments->output.filename()).append(profile_text(found.profile));
    files.commit();
    const ShadingFields& shading = *found.profile.shading;
    const auto [darkest, lightest] = std::minmax_element(shading.dark.pixels.begin(), shading.dark.pixels.end());
    std::cout << std::fixed << std::setprecision(0)
              << "Stage orientation: " << orientation_name(found.profile.orientation)
              << "\nOverlaps: " << found.seams.matched << " of " << found.seams.matched + found.seams.unmatched
              << " match, at most " << found.seams.largest_shift_px << " px from the stage's positions"
              << "\nFlat field: the dimmest part gets " << 100 * (1 - shading.unevenness()) << "% of the light"
              << "\nDark field: " << *darkest << " to " << *lightest << "\nProfile: " << printable(arguments->output)
              << '\n';
  });
}

}  // namespace scanstain
