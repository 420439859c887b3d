#include "common/embed.h"
#include "model/model_file.h"

SCANSTAIN_EMBED(starter_stain_bytes, SCANSTAIN_STARTER_FOLDER "/stain.model")
SCANSTAIN_EMBED(starter_nuclei_bytes, SCANSTAIN_STARTER_FOLDER "/nuclei.model")
SCANSTAIN_EMBED(starter_glomeruli_bytes, SCANSTAIN_STARTER_FOLDER "/glomeruli.model")

namespace scanstain {

std::string_view starter_model_bytes(ModelKind kind) {
  return kind == ModelKind::kStain    ? starter_stain_bytes()
         : kind == ModelKind::kNuclei ? starter_nuclei_bytes()
                                      : starter_glomeruli_bytes();
}

Model starter_model(ModelKind kind) { return parse_model(starter_model_bytes(kind), "built into the program"); }

}  // namespace scanstain
