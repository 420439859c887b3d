#pragma once

#include "firmware-host/pictures/slide_picture.h"

namespace scanstain {

/// A pyramid of three byte planes on disk, which is painted in any order and has no bounds. Any thread may call any
/// member.
class Atlas {
 public:
  static constexpr int kLevels = 10;

  explicit Atlas(const Path& scratch_folder) : pixels_(scratch_folder) {}

  /// At level 0.
  void paint(SlidePicture::Planes planes);
  bool is_blank(const Rect& rect) const;
  Image16 read(int channel, int level, const Rect& rect) const;

 private:
  void write(int channel, int level, Image16 image);

  std::mutex painting_;
  ScratchImage<uint8_t> pixels_;
};

}  // namespace scanstain
