#pragma once

#include <array>
#include <optional>
#include <vector>

#include "common/file.h"
#include "common/image.h"

// The layout of the HoechstGAN paper's data set, BioImage Archive S-BIAD605: a folder whose index.txt lists a JSON
// file for each patch, which in turn names its pictures.
namespace scanstain {

/// Arrays are in the order nuclear, CD3, CD8.
struct PatchEntry {
  Path description;
  std::string slide;  ///< The folder that the index gives it in.
  int x, y;
  std::array<std::string, 3> stains, masks;  ///< Relative to the description's folder.

  /// Throws unless the picture is a PNG or a TIFF of 8 bits, up to 4096 pixels a side.
  Image16 read(const std::string& picture) const;
};

/// `path` if it has an index.txt, else its `subset` folder if that has one.
std::optional<Path> find_patch_folder(const Path& path, const char* subset);

/// The JSON files that the index lists. Throws if there are none.
std::vector<Path> list_patches(const Path& folder);
/// Throws if a stain or a mask is not named, or its file is missing.
PatchEntry read_patch_entry(const Path& description);

}  // namespace scanstain
