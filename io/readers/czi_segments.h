#pragma once

#include <array>

#include "io/readers/slide_file.h"

// The container of a Zeiss CZI: segments with a 32-byte header, all little-endian.
namespace scanstain {

/// A directory entry.
struct CziSubblock {
  uint64_t offset;
  int pixel_type, compression;
  Rect rect;  ///< On the file's full-size grid.
  bool is_full_size;
  int scene = 0, channel = 0, z = 0, t = 0;
  int mosaic_index = 0;             ///< Higher ones lie on top.
  std::array<int, 5> variant = {};  ///< Its phase, illumination, rotation, view and block.

  /// Throws if the type is unsupported.
  PixelFormat format() const;
};

struct CziContents {
  std::vector<CziSubblock> subblocks;
  std::string xml;  ///< Empty if there is none.
};

/// Throws if the file is unfinished, cut short or past the limits.
CziContents read_czi_contents(const File& file);

/// The pixels of a full-size subblock, at `rect`, with colours in the order red, green, blue.
Pixels decode_czi_subblock(const File& file, const CziSubblock& subblock, const Rect& rect);

}  // namespace scanstain
