// Tells the kinds of TIFF apart, and describes those whose channels are simply their pages.
#include <map>

#include "common/json.h"
#include "io/readers/imagej.h"
#include "io/readers/metadata.h"
#include "io/readers/ome_tiff.h"
#include "io/readers/tiff_plane.h"

namespace scanstain {
namespace {

using SharedTiff = std::shared_ptr<const TiffFile>;

/// Calls `visit` with each page and its offset until it returns false.
template <class Visit>
void visit_pages(const TiffFile& tiff, const Visit& visit) {
  for (int index = 0; const auto offset = tiff.directory_offset(index); ++index) {
    if (index >= 16 * kMaxChannels) throw Error("it has more than ", kMaxChannels, " planes");
    if (!visit(TiffDirectory(tiff, *offset), *offset)) return;
  }
}

/// Pages that are successive channels or, if `are_focal_planes`, those.
StoredScene scene_of(const SharedTiff& tiff, SlideInfo info, std::vector<uint64_t> pages, bool are_focal_planes) {
  const auto count = static_cast<int>(pages.size());
  return {std::move(info), are_focal_planes ? 1 : count, are_focal_planes ? count : 1, 1,
          [tiff, pages = std::move(pages)](int c, int z, int) { return open_tiff_plane(tiff, pages.at(c + z)); }};
}

/// The largest pages. Smaller ones are a pyramid, a thumbnail or a label.
std::pair<SlideInfo, std::vector<uint64_t>> largest_pages(const TiffFile& tiff, bool tells_of_others) {
  SlideInfo largest;
  std::vector<uint64_t> offsets;
  size_t unreduced = 0;
  visit_pages(tiff, [&](const TiffDirectory& page, uint64_t offset) {
    const uint32_t kind = page.field<uint32_t>(TIFFTAG_SUBFILETYPE);
    if ((kind & FILETYPE_MASK) != 0 && !offsets.empty()) return true;
    if ((kind & FILETYPE_REDUCEDIMAGE) == 0) ++unreduced;
    const SlideInfo info = describe_page(page);
    if (info.bounds().area() > largest.bounds().area() && (offsets.empty() || tells_of_others)) {
      largest = info;
      offsets.clear();
    }
    if (info.bounds() == largest.bounds()) offsets.push_back(offset);
    return true;
  });
  if (tells_of_others && unreduced > offsets.size())
    largest.notices.push_back(text(unreduced - offsets.size(), " smaller page(s) of the file are not read."));
  return {largest, offsets};
}

/// tifffile may name the axes of its pages in JSON, as in {"shape": [3, 2, 512, 512], "axes": "ZCYX"}.
std::optional<StoredScene> describe_named_axes(const SharedTiff& tiff, const SlideInfo& info,
                                               const std::vector<uint64_t>& pages, std::string_view description) try {
  if (!description.starts_with(R"({"shape")") || description.size() > 1 << 20) return std::nullopt;
  const Json shaped = parse_json(description);
  const auto axes = shaped.at("axes").get<std::string>();
  std::map<char, std::pair<size_t, size_t>> sizes_and_strides{{'C', {1, 0}}, {'Z', {1, 0}}, {'T', {1, 0}}};
  size_t count = 1;
  for (size_t i = std::min(axes.find('Y'), axes.size()); i-- > 0 && count < pages.size();) {
    const auto size = shaped.at("shape").at(i).get<size_t>();
    if (size < 1 || size > pages.size() || !sizes_and_strides.contains(axes[i])) return std::nullopt;
    sizes_and_strides[axes[i]] = {size, std::exchange(count, count * size)};
  }
  if (count != pages.size()) return std::nullopt;
  const auto size = [&](char axis) { return static_cast<int>(sizes_and_strides[axis].first); };
  return StoredScene{info, size('C'), size('Z'), size('T'), [=](int c, int z, int t) {
                       const auto stride = [&](char axis) { return sizes_and_strides.at(axis).second; };
                       return open_tiff_plane(tiff, pages.at(c * stride('C') + z * stride('Z') + t * stride('T')));
                     }};
} catch (const std::exception&) {
  return std::nullopt;
}

StoredScene describe_plain(const SharedTiff& tiff, std::string_view description) {
  auto [info, pages] = largest_pages(*tiff, true);
  if (auto scene = describe_named_axes(tiff, info, pages, description)) return std::move(*scene);
  return scene_of(tiff, std::move(info), std::move(pages), false);
}

/// Its description is fields such as "|MPP = 0.4990".
StoredScene describe_aperio(const SharedTiff& tiff, std::string_view description) {
  auto [info, pages] = largest_pages(*tiff, false);
  // The thumbnail of a small slide is full size, but in strips.
  const auto is_tiled = [&](uint64_t page) { return TIFFIsTiled(TiffDirectory(*tiff, page).handle()) != 0; };
  if (is_tiled(pages.front())) std::erase_if(pages, std::not_fn(is_tiled));
  constexpr std::string_view kKey = "|MPP = ";
  if (const size_t key = description.find(kKey); key != std::string_view::npos)
    info.pixel_size_um = info.pixel_height_um = length_um(std::string(description.substr(key + kKey.size(), 32)), "um");
  return scene_of(tiff, std::move(info), std::move(pages), true);
}

/// QPTIFF and inForm's components: the channels come first, and every page describes itself in XML.
StoredScene describe_akoya(const SharedTiff& tiff, const TiffDirectory& first) {
  SlideInfo info = describe_page(first);
  std::vector<uint64_t> pages;
  visit_pages(*tiff, [&](const TiffDirectory& page, uint64_t offset) {
    if (describe_page(page).bounds() != info.bounds()) return false;
    pugi::xml_document document;
    load_xml(document, page.description());
    const pugi::xml_node root = document.document_element();
    if (!pages.empty() && std::string_view(root.child_value("ImageType")) != "FullResolution") return false;
    pages.push_back(offset);
    info.channel_names.emplace_back(root.child_value("Name"));
    info.channel_aliases.emplace_back(root.child_value("Biomarker"));
    return pages.size() <= kMaxChannels;
  });
  return scene_of(tiff, std::move(info), std::move(pages), false);
}

}  // namespace

SlideFile open_tiff(const Path& path, const SharedFile& file, int level) {
  const auto tiff = std::make_shared<const TiffFile>(file);
  const TiffDirectory first(*tiff, tiff->needed_offset(0));
  const std::string_view description = first.description();
  if (is_ome_xml(description)) {
    SlideFile slide = open_ome_tiff(path, description, level);
    if (!slide.scenes.empty()) return slide;
    StoredScene scene = describe_plain(tiff, {});
    scene.info.notices.push_back(text("Its metadata is in ", slide.files.front().filename().string(),
                                      ", which is missing, so the file is read as a plain TIFF."));
    SlideFile alone = single_scene("TIFF", std::move(scene));
    alone.files = std::move(slide.files);
    return alone;
  }
  if (level > 0) throw Error("it is not an OME-TIFF");
  if (description.starts_with("ImageJ=") || description.starts_with("SCIFIO="))
    return single_scene("ImageJ TIFF", describe_imagej(tiff, first));
  if (description.starts_with("Aperio")) return single_scene("Aperio SVS", describe_aperio(tiff, description));
  if (description.contains("<PerkinElmer-QPI-ImageDescription"))
    return single_scene("Akoya QPTIFF", describe_akoya(tiff, first));
  return single_scene("TIFF", describe_plain(tiff, description));
}

}  // namespace scanstain
