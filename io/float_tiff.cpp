#include "io/float_tiff.h"

#include <tiffio.h>
#include <unistd.h>

#include <cstring>
#include <memory>

#include "common/error.h"
#include "io/readers/scene.h"

namespace scanstain {

ImageF read_float_tiff(const Path& path) {
  constexpr size_t kMostPixels = 1 << 24;
  const Scene scene(open_slide_file(path), 0);
  return reading(path, [&] {
    const Scene::Channel& channel = scene.channels().front();
    const Rect bounds = scene.info().bounds();
    if (channel.format.type != SampleType::kFloat32 || channel.format.samples != 1)
      throw Error("it must have one channel of float32; for a slide, use scanstain stain");
    if (scene.channels().size() * scene.focal_planes() * scene.time_points() > 1)
      throw Error("it has several pages, and one is needed");
    if (bounds.area() > kMostPixels) throw Error("it has more than the limit of 4096 x 4096 pixels");
    // Piece by piece, since a reader of regions would hide values that are not finite.
    const std::shared_ptr<const Plane> plane = scene.plane(0, 0, 0);
    ImageF image(bounds);
    for (const Piece& piece : plane->pieces(bounds)) {
      const Pixels pixels = plane->decode(piece, 0);
      const Rect part = pixels.rect.intersection(bounds);
      for (int y = part.y; y < part.bottom(); ++y)
        std::memcpy(&image.at(part.x, y), pixels.at(part.x, y), part.width * sizeof(float));
    }
    return image;
  });
}

void write_float_tiff(File& file, const std::vector<ImageF>& planes) {
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFFdOpen(dup(file.descriptor()), "output", "w"), TIFFClose);
  for (ImageF plane : planes) {  // libtiff takes pixels that it may change
    const bool written = tiff && TIFFSetField(tiff.get(), TIFFTAG_IMAGEWIDTH, plane.rect.width) == 1 &&
                         TIFFSetField(tiff.get(), TIFFTAG_IMAGELENGTH, plane.rect.height) == 1 &&
                         TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, plane.rect.height) == 1 &&
                         TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 32) == 1 &&
                         TIFFSetField(tiff.get(), TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP) == 1 &&
                         TIFFSetField(tiff.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK) == 1 &&
                         TIFFWriteEncodedStrip(tiff.get(), 0, plane.pixels.data(),
                                               static_cast<tmsize_t>(plane.pixels.size() * sizeof(float))) > 0 &&
                         TIFFWriteDirectory(tiff.get()) == 1;
    if (!written) throw Error("cannot write the output; is the disk full?");
  }
}

}  // namespace scanstain
