#pragma once

#include "common/file.h"
#include "model/model.h"

namespace scanstain {

/// A generator that the HoechstGAN authors' code saved (*_net_G.pth), with the paper's pixel size and normalisation.
/// Its layout, width and norm follow from its arrays. It has no name yet, and its thresholds are not fitted.
Model import_paper_generator(const Path& path);

}  // namespace scanstain
