#include "io/float_tiff.h"

#include <unistd.h>

#include <memory>

#include "common/error.h"
#include "io/tiff_file.h"

namespace scanstain {

ImageF read_float_tiff(const Path& path) {
  try {
    TiffFile file(path);
    ImageF plane = file.read_floats();
    if (file.select(1)) throw Error("it has several pages, and one is needed");
    return plane;
  } catch (const Error& error) {
    throw Error("cannot read ", path.string(), ": ", error.what());
  }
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
