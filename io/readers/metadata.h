#pragma once

#include <optional>
#include <pugixml.hpp>
#include <string>
#include <vector>

// What the formats' descriptions have in common.
namespace scanstain {

/// The text is UTF-8, whatever it declares. Throws if it is damaged or too large.
void load_xml(pugi::xml_document& document, std::string_view xml);
/// By name, whatever their namespace prefix.
std::vector<pugi::xml_node> children(const pugi::xml_node& parent, std::string_view name);
pugi::xml_node child(const pugi::xml_node& parent, std::string_view name);

/// A length above 0, with a decimal point or comma, in a unit as OME or ImageJ spell it.
std::optional<double> length_um(std::string number, const std::string& unit);
std::optional<double> micrometres_in(const std::string& unit);

}  // namespace scanstain
