#include "io/ome_xml.h"

#include <pugixml.hpp>

#include "common/error.h"

namespace scanstain {
namespace {

constexpr const char* kSchema = "http://www.openmicroscopy.org/Schemas/OME/2016-06";

}  // namespace

std::string make_ome_xml(const SlideInfo& info, const std::vector<uint32_t>& colours) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  pugi::xml_node root = document.append_child("OME");
  root.append_attribute("xmlns") = kSchema;
  root.append_attribute("xmlns:xsi") = "http://www.w3.org/2001/XMLSchema-instance";
  root.append_attribute("xsi:schemaLocation") = text(kSchema, ' ', kSchema, "/ome.xsd").c_str();
  root.append_attribute("Creator") = "scanstain " SCANSTAIN_VERSION;
  pugi::xml_node image = root.append_child("Image");
  image.append_attribute("ID") = "Image:0";
  const std::string description =
      text(info.synthetic ? kSyntheticMark : "", info.synthetic && !info.made_with.empty() ? " " : "", info.made_with);
  if (!description.empty()) image.append_child("Description").text() = description.c_str();
  pugi::xml_node pixels = image.append_child("Pixels");
  pixels.append_attribute("ID") = "Pixels:0";
  pixels.append_attribute("DimensionOrder") = "XYCZT";
  pixels.append_attribute("Type") = text("uint", info.bits).c_str();
  pixels.append_attribute("BigEndian") = false;
  pixels.append_attribute("SizeX") = info.width;
  pixels.append_attribute("SizeY") = info.height;
  pixels.append_attribute("SizeC") = info.channel_names.size();
  pixels.append_attribute("SizeZ") = 1;
  pixels.append_attribute("SizeT") = 1;
  if (info.pixel_size_um) {  // the unit is left to its default, micrometres
    pixels.append_attribute("PhysicalSizeX").set_value(*info.pixel_size_um, 12);
    pixels.append_attribute("PhysicalSizeY").set_value(info.pixel_height_um.value_or(*info.pixel_size_um), 12);
  }
  for (size_t i = 0; i < info.channel_names.size(); ++i) {
    pugi::xml_node channel = pixels.append_child("Channel");
    channel.append_attribute("ID") = text("Channel:0:", i).c_str();
    channel.append_attribute("Name") = info.channel_names[i].c_str();
    channel.append_attribute("SamplesPerPixel") = 1;
    if (i < colours.size()) channel.append_attribute("Color") = static_cast<int32_t>(colours[i] << 8 | 0xFF);
  }
  pugi::xml_node planes = pixels.append_child("TiffData");
  planes.append_attribute("IFD") = 0;
  planes.append_attribute("PlaneCount") = info.channel_names.size();
  std::ostringstream xml;
  document.save(xml, "", pugi::format_raw);
  return xml.str();
}

}  // namespace scanstain
