#include "firmware-host/console/assets.h"

#include "common/embed.h"

SCANSTAIN_EMBED(index_html, SCANSTAIN_PAGE_FOLDER "/index.html")
SCANSTAIN_EMBED(console_css, SCANSTAIN_PAGE_FOLDER "/console.css")
SCANSTAIN_EMBED(api_js, SCANSTAIN_PAGE_FOLDER "/api.js")
SCANSTAIN_EMBED(layers_js, SCANSTAIN_PAGE_FOLDER "/layers.js")
SCANSTAIN_EMBED(main_js, SCANSTAIN_PAGE_FOLDER "/main.js")
SCANSTAIN_EMBED(panels_js, SCANSTAIN_PAGE_FOLDER "/panels.js")
SCANSTAIN_EMBED(viewer_js, SCANSTAIN_PAGE_FOLDER "/viewer.js")
SCANSTAIN_EMBED(leaflet_css, SCANSTAIN_LEAFLET_FOLDER "/leaflet.css")
SCANSTAIN_EMBED(leaflet_js, SCANSTAIN_LEAFLET_FOLDER "/leaflet.min.js")

namespace scanstain {

std::optional<http::Response> find_asset(const std::string& name) {
  static const std::map<std::string, std::string_view> kAssets{
      {"index.html", index_html()}, {"console.css", console_css()}, {"api.js", api_js()},
      {"layers.js", layers_js()},   {"main.js", main_js()},         {"panels.js", panels_js()},
      {"viewer.js", viewer_js()},   {"leaflet.css", leaflet_css()}, {"leaflet.js", leaflet_js()}};
  const auto found = kAssets.find(name);
  if (found == kAssets.end()) return std::nullopt;
  const char* type = name.ends_with(".js") ? "javascript" : name.ends_with(".css") ? "css" : "html";
  return http::Response{.type = text("text/", type, "; charset=utf-8"), .body = std::string(found->second)};
}

}  // namespace scanstain
