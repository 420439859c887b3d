#include <malloc.h>

#include <csignal>
#include <iostream>

#include "tools/cli/commands.h"
#include "tools/cli/console_progress.h"

namespace scanstain {
namespace {

void prepare_process() {
  std::signal(SIGXFSZ, SIG_IGN);  // a file-size limit then fails a write, as a full disk does
  // Tiles of a few megabytes come and go all the time. Kept in the heap, they are not faulted in afresh each time.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

int run(int argc, char** argv) {
  CLI::App app("Virtual CD3 and CD8 stains and T-cell counts from a nuclear stain. For research use only.",
               "scanstain");
  app.set_version_flag("--version", "scanstain " SCANSTAIN_VERSION);
  app.require_subcommand(1);
  app.footer("Example: scanstain stain slide.ome.tif -o results");
  for (const auto add : {add_stain_command, add_cohort_command, add_serve_command, add_status_command,
                         add_flash_command, add_replay_command, add_calibrate_command, add_segment_command,
                         add_sections_command, add_info_command, add_convert_command, add_train_command,
                         add_evaluate_command, add_model_command, add_bench_command, add_synth_command})
    add(app);
  CLI11_PARSE(app, argc, argv);
  if (!std::cout.flush()) throw Error("cannot write to standard output");
  return 0;
}

int fail(const char* message, int status) {
  std::cerr << "scanstain: " << printable(message) << '\n';
  return status;
}

}  // namespace
}  // namespace scanstain

int main(int argc, char** argv) {
  using namespace scanstain;
  try {
    prepare_process();
    return run(argc, argv);
  } catch (const Interrupted& interruption) {
    return fail(interruption.what(), 128 + interruption.signal);
  } catch (const std::bad_alloc&) {
    return fail("out of memory; try fewer --threads or a smaller --batch", 1);
  } catch (const std::exception& error) {
    return fail(error.what(), 1);
  }
}
