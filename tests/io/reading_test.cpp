#include <tiffio.h>

#include "common/thread_pool.h"
#include "io/slide_choices.h"
#include "io/slide_input.h"
#include "io/tiff_writer.h"
#include "tests/support/images.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/testing.h"

namespace scanstain::testing {
namespace {

constexpr Rect kBounds{0, 0, 150, 97};
constexpr int kChannels = 2;

struct Variant {
  std::string mode;
  int bits, samples, compression, tile_px, strip_rows;
};

Image16 plane(int channel, int bits) { return noise_image(kBounds, channel, (1 << bits) - 1); }

/// Written by libtiff itself, so that the reader is not checked against this project's writer.
void write_tiff(const Path& path, const Variant& variant) {
  TIFF* tiff = TIFFOpen(path.c_str(), variant.mode.c_str());
  const int chunk_width = variant.tile_px > 0 ? variant.tile_px : kBounds.width;
  const int chunk_height = variant.tile_px > 0 ? variant.tile_px : variant.strip_rows;
  for (int first = 0; first < kChannels; first += variant.samples) {
    const std::vector<std::pair<uint32_t, int>> fields{
        {TIFFTAG_IMAGEWIDTH, kBounds.width},         {TIFFTAG_IMAGELENGTH, kBounds.height},
        {TIFFTAG_BITSPERSAMPLE, variant.bits},       {TIFFTAG_SAMPLESPERPIXEL, variant.samples},
        {TIFFTAG_COMPRESSION, variant.compression},  {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}, {TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER}};
    for (const auto& [tag, value] : fields) TIFFSetField(tiff, tag, value);
    for (const uint32_t tag : {TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION}) TIFFSetField(tiff, tag, 20000.0);
    if (variant.compression == COMPRESSION_ADOBE_DEFLATE) TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    if (variant.tile_px > 0) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, chunk_width);
    TIFFSetField(tiff, variant.tile_px > 0 ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, chunk_height);
    const std::array planes{plane(first, variant.bits), plane(first + 1, variant.bits)};
    uint32_t index = 0;
    for_each_pixel(kBounds.tiles(chunk_width, chunk_height), [&](int column, int row) {
      const Rect chunk{column * chunk_width, row * chunk_height, chunk_width, chunk_height};
      std::string bytes;
      for_each_pixel(variant.tile_px > 0 ? chunk : chunk.intersection(kBounds), [&](int x, int y) {
        for (int sample = 0; sample < variant.samples; ++sample) {
          const uint16_t value = planes[sample].at_or(x, y, 0);
          bytes.append(reinterpret_cast<const char*>(&value), variant.bits / 8);
        }
      });
      (variant.tile_px > 0 ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, index++, bytes.data(),
                                                                           std::ssize(bytes));
    });
    TIFFWriteDirectory(tiff);
  }
  TIFFClose(tiff);
}

const std::vector<Variant> kVariants{{"w", 8, 1, COMPRESSION_NONE, 0, 97},
                                     {"wb", 16, 1, COMPRESSION_LZW, 0, 7},
                                     {"w8", 16, 1, COMPRESSION_ADOBE_DEFLATE, 48, 0},
                                     {"w8b", 16, 2, COMPRESSION_PACKBITS, 64, 0},
                                     {"wb", 16, 2, COMPRESSION_ADOBE_DEFLATE, 0, 10},
                                     {"w", 8, 2, COMPRESSION_ADOBE_DEFLATE, 0, 1}};

SlideInfo with_channels(std::vector<std::string> names) {
  SlideInfo info;
  info.channel_names = std::move(names);
  return info;
}

/// Twelve pages, each filled with its number.
std::unique_ptr<Slide> open_described(const Path& path, const std::string& attributes, const std::string& children) {
  const std::string xml =
      text(R"(<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="a"><Image><Pixels )",
           R"(SizeX="4" SizeY="4" )", attributes, '>', children, "</Pixels></Image></OME>");
  {
    File file(path, File::Mode::kUpdate);
    file.clear();
    TiffWriter writer(file, {4, 4, 8, 12, 1, {}, xml});
    for (uint16_t page = 0; page < 12; ++page) writer.write_tile(page, 0, Image16({0, 0, 4, 4}, page));
    writer.finish();
  }
  return open_slide(path);
}

}  // namespace

TEST_CASE("any region of any layout reads back, from several threads", "[io]") {
  const ScratchFolder folder;
  ThreadPool pool(3);
  for (const Variant& variant : kVariants) {
    write_tiff(folder / "a.tif", variant);
    const auto slide = open_slide(folder / "a.tif");
    CAPTURE(variant.mode, variant.bits, variant.tile_px);
    REQUIRE(slide->info().channel_names.size() == kChannels);
    CHECK(slide->info().bounds() == kBounds);
    CHECK(slide->info().pixel_size_um == 0.5);
    std::vector<int> right(60);
    pool.run(60, [&](int trial, int) {
      Random random(trial);
      const Rect region =
          kBounds.intersection({random.below(150), random.below(97), 1 + random.below(150), 1 + random.below(97)});
      right[trial] =
          slide->read(trial % 2, region).pixels == plane(trial % 2, variant.bits).cropped(region).pixels ? 1 : 0;
    });
    CHECK(right == std::vector(60, 1));
  }
}

TEST_CASE("a truncated file is refused, and a damaged one never crashes the reader", "[io]") {
  const ScratchFolder folder;
  const auto read_all = [&](const std::string& bytes) {
    write_file(folder / "bad.tif", bytes);
    const auto slide = open_slide(folder / "bad.tif");
    for (int channel = 0; channel < std::ssize(slide->info().channel_names); ++channel)
      slide->read(channel, slide->info().bounds().intersection({0, 0, 1024, 1024}));
  };
  Random random(8);
  for (const Variant& variant : kVariants) {
    write_tiff(folder / "a.tif", variant);
    const std::string bytes = read_file(folder / "a.tif");
    for (int trial = 0; trial < 150; ++trial) {
      REQUIRE_THROWS_WITH(read_all(bytes.substr(0, random.below(bytes.size() - 300))), MENTIONS("bad.tif"));
      std::string damaged = bytes;
      for (int i = 0; i < 3; ++i) damaged[bytes.size() - 1 - random.below(400)] = static_cast<char>(random.below(256));
      try {
        read_all(damaged);
      } catch (const Error& error) {
        REQUIRE_THAT(error.what(), MENTIONS("bad.tif"));
      }
    }
  }
}

TEST_CASE("OME-XML gives each channel's directory and the pixel size", "[io]") {
  const ScratchFolder folder;
  const auto parse_pixels = [&](const std::string& attributes, const std::string& children) {
    return open_described(folder / "a.tif", attributes, children);
  };
  const auto second_directory = [&](const std::string& attributes, const std::string& children) {
    return parse_pixels(R"(SizeC="2" )" + attributes, children)->read(1, {0, 0, 1, 1}).pixels[0];
  };
  CHECK(second_directory(R"(SizeZ="3" DimensionOrder="XYCZT")", "") == 1);
  CHECK(second_directory(R"(SizeZ="3" SizeT="2" DimensionOrder="XYZTC")", "<TiffData/>") == 6);
  CHECK(second_directory("", R"(<TiffData IFD="5"/><TiffData FirstC="1" IFD="0"><UUID>a</UUID></TiffData>)") == 0);
  CHECK_THROWS_WITH(
      second_directory("",
                       R"(<TiffData IFD="0"><UUID>a</UUID></TiffData><TiffData FirstC="1"><UUID>b</UUID></TiffData>)"),
      MENTIONS("several files"));
  CHECK_THROWS_WITH(parse_pixels(R"(SizeC="2000000000")", ""), MENTIONS("channels"));
  CHECK_THROWS_WITH(parse_pixels(R"(SizeC="1")", "<"), MENTIONS("damaged"));
  const SlideInfo info = parse_pixels(R"(SizeC="1" SizeZ="2" PhysicalSizeX="325" PhysicalSizeXUnit="nm")", "")->info();
  CHECK(info.pixel_size_um.value() == Approx(0.325));
  CHECK(SlideInput(open_slide_file(folder / "a.tif"), 0, {}).slide->info().notices.size() == 1);
}

TEST_CASE("the nuclear channel is found by name, and doubt asks for --channel", "[io]") {
  for (const char* name : {"Hoechst", "HOECHST 33342", "DAPI", "dapi_1", "H3342", "H33258", "DNA", "DNA1", "Nuclei"})
    CHECK(choose_nuclear_channel(with_channels({"CD3", name, "pDNAPK"}), "") == 1);
  CHECK(choose_nuclear_channel(with_channels({""}), "") == 0);
  CHECK(choose_nuclear_channel(with_channels({"DNA1", "DNA2"}), "dna2") == 1);
  CHECK(choose_nuclear_channel(with_channels({"", ""}), "1") == 1);
  CHECK_THROWS_WITH(choose_nuclear_channel(with_channels({"DNA1", "DNA2"}), ""), MENTIONS("--channel"));
  CHECK_THROWS_WITH(choose_nuclear_channel(with_channels({"", "FITC"}), ""), MENTIONS("1 FITC"));
  CHECK_THROWS_WITH(choose_nuclear_channel(with_channels({"DAPI"}), "1"), MENTIONS("matches no channel"));
  CHECK(choose_marker_channel(with_channels({"CD31", "CD3e-FITC"}), "CD3", "", "--cd3") == 1);
}

TEST_CASE("a missing or absurd pixel size asks for --pixel-size", "[io]") {
  SlideInfo info;
  CHECK_THROWS_WITH(choose_pixel_size_um(info, {}), MENTIONS("--pixel-size"));
  for (const double size : {0.0227, 13.0, -1.0, double{NAN}})
    CHECK_THROWS_WITH(choose_pixel_size_um(info, size), MENTIONS("--pixel-size"));
  info.pixel_size_um = 0.5;
  CHECK(choose_pixel_size_um(info, {}) == 0.5);
  info.pixel_height_um = 0.7;
  CHECK_THROWS_WITH(choose_pixel_size_um(info, {}), MENTIONS("square"));
  CHECK(choose_pixel_size_um(info, 0.3) == 0.3);
}

}  // namespace scanstain::testing
