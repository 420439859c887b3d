#include "common/error.h"
#include "io/chunk_cache.h"
#include "io/ome_xml.h"
#include "io/slide.h"
#include "io/tiff_file.h"

namespace scanstain {
namespace {

/// The value of a "key=value" line in ImageJ's description; empty if there is none.
std::string imagej_value(const std::string& description, const std::string& key) {
  const size_t line = description.starts_with("ImageJ=") ? description.find('\n' + key + '=') : std::string::npos;
  if (line == std::string::npos) return {};
  const size_t start = line + key.size() + 2;
  return description.substr(start, description.find('\n', start) - start);
}

std::optional<double> pixel_size_from_resolution(const TiffFile& file, uint32_t tag, const std::string& description) {
  const auto unit = file.field<uint16_t>(TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const auto unit_um = micrometres_in(unit == RESUNIT_CENTIMETER ? "cm"
                                      : unit == RESUNIT_INCH     ? "inch"
                                                                 : imagej_value(description, "unit"));
  const auto pixels = file.field<float>(tag);
  constexpr double kFinestPrintUm = 20;  // programs that know no pixel size write a printing resolution
  if (!unit_um || !(pixels > 0) || *unit_um / pixels > kFinestPrintUm) return std::nullopt;
  return *unit_um / pixels;
}

/// Without OME-XML, the samples of every full-size page are channels.
OmeImage describe_plain_tiff(TiffFile& file, const TiffLayout& first, const std::string& description) {
  OmeImage image;
  image.info.width = first.width;
  image.info.height = first.height;
  image.info.pixel_size_um = pixel_size_from_resolution(file, TIFFTAG_XRESOLUTION, description);
  image.info.pixel_height_um = pixel_size_from_resolution(file, TIFFTAG_YRESOLUTION, description);
  for (int directory = 0; file.select(directory); ++directory) {
    if (image.planes.size() >= kMaxChannels || directory >= 16 * kMaxChannels)
      throw Error("it has more than ", kMaxChannels, " planes");
    if (static_cast<int>(file.field<uint32_t>(TIFFTAG_IMAGEWIDTH)) != first.width ||
        static_cast<int>(file.field<uint32_t>(TIFFTAG_IMAGELENGTH)) != first.height)
      continue;
    for (int sample = 0; sample < first.samples; ++sample) image.planes.push_back({directory, sample});
  }
  image.info.channel_names.resize(image.planes.size());
  return image;
}

class TiffSlide final : public Slide {
 public:
  TiffSlide(Path path, int level) : path_(std::move(path)), level_(level) {
    TiffFile file(path_);
    const TiffLayout first = file.checked_layout();
    const std::string description = file.field<const char*>(TIFFTAG_IMAGEDESCRIPTION, "");
    std::optional<OmeImage> ome = parse_ome_xml(description, first.samples, path_.filename());
    image_ = ome ? std::move(*ome) : describe_plain_tiff(file, first, description);
    for (const PlaneAddress& plane : image_.planes) {
      if (!file.select(plane.directory, level)) throw Error("it is truncated: the plane of a channel is missing");
      const TiffLayout& layout = layouts_.emplace_back(file.checked_layout());
      if (level > 0 && layouts_.size() == 1)
        std::tie(image_.info.width, image_.info.height) = std::pair(layout.width, layout.height);
      if (layout.width != image_.info.width || layout.height != image_.info.height || plane.sample >= layout.samples ||
          layout.bits != layouts_.front().bits)
        throw Error("its planes differ from each other or from its metadata in size or type");
    }
    const TiffLayout& layout = layouts_.front();
    image_.info.bits = layout.bits;
    // Callers sweep in bands of up to 1024 rows. The next region needs a band's strips again, but few of its tiles.
    const int band_chunks = ceil_div(1024, layout.chunk_height) + 2;
    const int budget_pixels = (layout.tiled ? 64 : 640) << 20;
    const int affordable = std::max(2, budget_pixels / layout.chunk_width / layout.chunk_height);
    cache_ = std::make_unique<ChunkCache>(std::min(affordable, layout.tiled ? 8 * band_chunks : band_chunks * 5 / 4));
  }

  const SlideInfo& info() const override { return image_.info; }

  Image16 read(int channel, const Rect& region) const override {
    const TiffLayout& layout = layouts_[channel];
    const PlaneAddress plane = image_.planes[channel];
    Image16 result(region);
    try {
      std::unique_ptr<TiffFile> file = borrow_file(channel);
      file->select(plane.directory, level_);
      std::vector<ChunkCache::Chunk> shared;
      for_each_pixel(region.tiles(layout.chunk_width, layout.chunk_height), [&](int column, int row) {
        const auto decode = [&] { return file->read_chunk(layout, column, row, plane.sample); };
        const Rect chunk = image_.info.bounds().intersection(
            {column * layout.chunk_width, row * layout.chunk_height, layout.chunk_width, layout.chunk_height});
        if (chunk.intersection(region) == chunk)
          result.paste(decode());
        else
          shared.push_back(cache_->fetch({channel, column, row}, decode));
      });
      for (const ChunkCache::Chunk& chunk : shared) result.paste(chunk.get());
      const std::lock_guard lock(mutex_);
      idle_files_[channel % idle_files_.size()].push_back(std::move(file));
    } catch (const Error& error) {
      throw Error("cannot read ", path_.string(), ": ", error.what());
    }
    return result;
  }

 private:
  std::unique_ptr<TiffFile> borrow_file(int channel) const {
    const std::lock_guard lock(mutex_);
    std::vector<std::unique_ptr<TiffFile>>& idle = idle_files_[channel % idle_files_.size()];
    if (idle.empty()) return std::make_unique<TiffFile>(path_);
    std::unique_ptr<TiffFile> file = std::move(idle.back());
    idle.pop_back();
    return file;
  }

  Path path_;
  int level_;
  OmeImage image_;
  std::vector<TiffLayout> layouts_;  // for each channel
  std::unique_ptr<ChunkCache> cache_;
  mutable std::mutex mutex_;
  mutable std::array<std::vector<std::unique_ptr<TiffFile>>, 3> idle_files_;  // a change of channel rereads a directory
};

}  // namespace

std::unique_ptr<Slide> open_slide(const Path& path, int level) {
  const File exists(path, File::Mode::kRead);
  try {
    return std::make_unique<TiffSlide>(path, level);
  } catch (const Error& error) {
    throw Error("cannot read ", path.string(), ": ", error.what());
  }
}

}  // namespace scanstain
