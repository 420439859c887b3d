#include "io/readers/metadata.h"

#include <map>

#include "io/readers/slide_file.h"

namespace scanstain {
namespace {

bool is_named(const pugi::xml_node& node, std::string_view name) {
  const std::string_view full = node.name();
  return full.substr(full.find(':') + 1) == name;
}

}  // namespace

void load_xml(pugi::xml_document& document, std::string_view xml) {
  if (xml.size() > kMaxXmlBytes) throw Error("its XML is larger than the limit of ", kMaxXmlBytes >> 20, " MiB");
  const auto parsed = document.load_buffer(xml.data(), xml.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!parsed) throw Error("its XML is damaged (", parsed.description(), ")");
}

std::vector<pugi::xml_node> children(const pugi::xml_node& parent, std::string_view name) {
  std::vector<pugi::xml_node> found;
  for (const pugi::xml_node& node : parent.children())
    if (is_named(node, name)) found.push_back(node);
  return found;
}

pugi::xml_node child(const pugi::xml_node& parent, std::string_view name) {
  return parent.find_child([&](const pugi::xml_node& node) { return is_named(node, name); });
}

std::optional<double> length_um(std::string number, const std::string& unit) {
  std::replace(number.begin(), number.end(), ',', '.');
  const double length = std::strtod(number.c_str(), nullptr) * micrometres_in(unit).value_or(0);
  return length > 0 && std::isfinite(length) ? std::optional(length) : std::nullopt;
}

std::optional<double> micrometres_in(const std::string& unit) {
  constexpr double kInch = 25400;
  // clang-format off
  static const std::map<std::string, double> kUnits{
      // UnitsLength in the OME schema, but for "pixel" and "reference frame"
      {"Ym", 1e30}, {"Zm", 1e27}, {"Em", 1e24}, {"Pm", 1e21}, {"Tm", 1e18}, {"Gm", 1e15}, {"Mm", 1e12}, {"km", 1e9},
      {"hm", 1e8}, {"dam", 1e7}, {"m", 1e6}, {"dm", 1e5}, {"cm", 1e4}, {"mm", 1e3}, {"\u00B5m", 1}, {"nm", 1e-3},
      {"pm", 1e-6}, {"fm", 1e-9}, {"am", 1e-12}, {"zm", 1e-15}, {"ym", 1e-18}, {"\u00C5", 1e-4},
      {"thou", kInch / 1000}, {"li", kInch / 12}, {"in", kInch}, {"ft", 12 * kInch}, {"yd", 36 * kInch},
      {"mi", 63360 * kInch}, {"pt", kInch / 72}, {"ua", 1.495978707e17}, {"ly", 9.4607304725808e21},
      {"pc", 3.0856775814913673e22},
      // As other programs, and people in ImageJ, write them
      {"um", 1}, {"uM", 1}, {"\u03BCm", 1}, {"\\u00B5m", 1}, {"\xB5m", 1}, {"micron", 1}, {"microns", 1},
      {"Micron", 1}, {"Microns", 1}, {"micrometer", 1}, {"micrometers", 1}, {"micrometre", 1}, {"nanometer", 1e-3},
      {"millimeter", 1e3}, {"centimeter", 1e4}, {"meter", 1e6}, {"inch", kInch}, {"\u212B", 1e-4}, {"\\u00C5", 1e-4}};
  // clang-format on
  const auto found = kUnits.find(unit);
  return found == kUnits.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace scanstain
