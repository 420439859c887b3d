#include "model/model_file.h"

// The assembler copies each file into the program, so that an installed binary needs nothing beside it.
#define SCANSTAIN_EMBED(symbol, file)                                                                            \
  __asm__(".pushsection .rodata\n" #symbol "_begin: .incbin \"" SCANSTAIN_STARTER_FOLDER "/" file "\"\n" #symbol \
          "_end:\n.popsection");                                                                                 \
  extern "C" __attribute__((visibility("hidden"))) const char symbol##_begin[], symbol##_end[]

SCANSTAIN_EMBED(scanstain_stain, "stain.model");
SCANSTAIN_EMBED(scanstain_nuclei, "nuclei.model");

namespace scanstain {

Model starter_model(ModelKind kind) {
  return parse_model(kind == ModelKind::kStain ? std::string_view(scanstain_stain_begin, scanstain_stain_end)
                                               : std::string_view(scanstain_nuclei_begin, scanstain_nuclei_end),
                     "built into the program");
}

}  // namespace scanstain
