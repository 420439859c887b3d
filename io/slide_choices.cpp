#include "io/slide_choices.h"

#include <charconv>
#include <regex>

#include "common/error.h"
#include "common/letter_case.h"

namespace scanstain {
namespace {

std::string list_channels(const SlideInfo& info) {
  std::string list;
  for (size_t i = 0; i < info.channel_names.size(); ++i) {
    const std::string& name = info.channel_names[i];
    const std::string alias = i < info.channel_aliases.size() ? info.channel_aliases[i] : "";
    list += text(i == 0 ? "" : ", ", i, name.empty() ? "" : " ", name,
                 !alias.empty() ? " (" + alias + ")"
                 : name.empty() ? " (unnamed)"
                                : "");
  }
  return list;
}

/// By their names or, if none of those matches, by their aliases.
template <class Matches>
std::vector<int> channels_where(const SlideInfo& info, const Matches& matches) {
  std::vector<int> found;
  for (const auto* names : {&info.channel_names, &info.channel_aliases}) {
    for (size_t i = 0; i < names->size(); ++i)
      if (matches(lower_case((*names)[i]))) found.push_back(static_cast<int>(i));
    if (!found.empty()) break;
  }
  return found;
}

int only_match(const SlideInfo& info, const std::vector<int>& found, const std::string& what, const char* option) {
  if (found.size() == 1) return found.front();
  throw Error(found.empty() ? "no channel is" : "several channels are", " named like ", what, "; choose one with ",
              option, " NAME or ", option, " INDEX. The channels are: ", list_channels(info));
}

}  // namespace

int find_channel(const SlideInfo& info, const std::string& wanted, const char* option) {
  const auto found = channels_where(info, [&](const std::string& name) { return name == lower_case(wanted); });
  if (found.size() == 1) return found.front();
  size_t index = 0;
  const auto [end, problem] = std::from_chars(wanted.data(), wanted.data() + wanted.size(), index);
  if (problem == std::errc() && end == wanted.data() + wanted.size() && index < info.channel_names.size())
    return static_cast<int>(index);
  throw Error(option, " '", wanted, found.empty() ? "' matches no channel" : "' matches several, so give an index",
              ". The channels are: ", list_channels(info));
}

bool is_nuclear_name(const std::string& name) {
  static const std::regex dyes(
      "hoechst|hoescht|dapi|h3{1,2}(342|258|42|58)|draq ?[57]|sytox|to-?pro|"
      "(^|[^a-z])(dna|nuclei|nucleus|nuclear)($|[^a-z])");
  return std::regex_search(lower_case(name), dyes);
}

std::optional<int> named_nuclear_channel(const SlideInfo& info) {
  const std::vector<int> found = channels_where(info, is_nuclear_name);
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

int choose_nuclear_channel(const SlideInfo& info, const std::string& wanted) {
  if (!wanted.empty()) return find_channel(info, wanted, "--channel");
  if (info.channel_names.size() == 1) return 0;
  return only_match(info, channels_where(info, is_nuclear_name), "a nuclear stain", "--channel");
}

int choose_marker_channel(const SlideInfo& info, const std::string& marker, const std::string& wanted,
                          const char* option) {
  if (!wanted.empty()) return find_channel(info, wanted, option);
  const std::regex pattern("(^|[^a-z])" + lower_case(marker) + "($|[^0-9])");
  const auto matches = [&](const std::string& name) { return std::regex_search(name, pattern); };
  return only_match(info, channels_where(info, matches), marker, option);
}

double choose_pixel_size_um(const SlideInfo& info, std::optional<double> given, const PixelLimits& limits) {
  const std::optional<double> size = given ? given : info.pixel_size_um;
  if (!size) throw Error("the file does not state its pixel size; give it in micrometres with --pixel-size");
  if (!(*size >= limits.finest_um && *size <= limits.coarsest_um))
    throw Error(given ? "--pixel-size" : "the file's pixel size", " is ", *size, " um, outside the ", limits.finest_um,
                " to ", limits.coarsest_um, " um in which ", limits.of_what,
                " can be analysed; give the true size with --pixel-size");
  if (!given && info.pixel_height_um && !(std::abs(*info.pixel_height_um / *size - 1) < 0.02))
    throw Error("the file's pixels are ", *size, " x ", *info.pixel_height_um,
                " um, but they must be square; resample the image or, if the file is wrong, give --pixel-size");
  return *size;
}

}  // namespace scanstain
