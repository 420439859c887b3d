#include "sections/unmixing.h"

#include <Eigen/Geometry>
#include <set>

#include "common/letter_case.h"
#include "io/text_table.h"

namespace scanstain {
namespace {

constexpr const char* kCounterstain = "haematoxylin";

Eigen::Vector3d direction_of(const std::string& stain, const StainVectors& known) {
  if (const auto found = known.find(stain); found != known.end())
    return Eigen::Vector3d(found->second.data()).normalized();
  std::string names;
  for (const auto& [name, vector] : known) names += (names.empty() ? "" : ", ") + name;
  throw Error("there is no stain called '", stain, "'; choose from ", names, ", or give its vector with --vectors");
}

}  // namespace

std::string stain_key(const std::string& name) {
  std::string key = lower_case(name);
  std::replace_if(key.begin(), key.end(), [](char letter) { return letter == ' ' || letter == '_'; }, '-');
  return key == "hematoxylin" ? kCounterstain : key == "fastred" ? "fast-red" : key;
}

StainVectors stain_vectors(const Path& table) {
  // Ruifrok's and Landini's measurements, which scikit-image has too.
  StainVectors vectors{{kCounterstain, {0.650, 0.704, 0.286}},
                       {"eosin", {0.07, 0.99, 0.11}},
                       {"dab", {0.268, 0.570, 0.776}},
                       {"fast-red", {0.2139, 0.8511, 0.4779}}};
  if (table.empty()) return vectors;
  const TextTable rows(table, {"stain", "red", "green", "blue"});
  std::set<std::string> seen;
  for (int row = 0; row < rows.row_count(); ++row) {
    const std::string stain = stain_key(rows.cell(row, 0));
    if (!seen.insert(stain).second) throw Error(table.string(), " has the stain '", stain, "' twice");
    const StainVector& vector = vectors[stain] = {rows.number(row, 1), rows.number(row, 2), rows.number(row, 3)};
    // Measured vectors may dip a little below 0.
    const auto [lowest, highest] = std::minmax({vector[0], vector[1], vector[2]});
    if (highest < 1e-6 || highest > 5 || lowest < -highest / 2)
      throw Error(table.string(), ": '", stain,
                  "' needs optical densities, such as 0.27, 0.57, 0.78, and not a colour");
  }
  return vectors;
}

Unmixing::Unmixing(const std::vector<std::string>& names, const StainVectors& known, int white) : black_(white / 25) {
  const auto include = [&](const std::string& stain) {
    if (!std::ranges::contains(stains_, stain)) stains_.push_back(stain);
  };
  for (const std::string& name : names) include(stain_key(name));
  if (stains_.size() > 3) throw Error("three colours cannot separate more than three stains");
  if (stains_.size() < 3) include(kCounterstain);
  if (stains_.size() < 2) include("dab");
  Eigen::Matrix3d mixing = Eigen::Matrix3d::Zero();
  for (int i = 0; i < std::ssize(stains_); ++i) mixing.col(i) = direction_of(stains_[i], known);
  if (stains_.size() == 2) mixing.col(2) = mixing.col(0).cross(mixing.col(1)).normalized();
  if (!(std::abs(mixing.determinant()) > 0.01))
    throw Error("the colours of ", stains_[0], stains_.size() > 2 ? ", " + stains_[1] : "", " and ", stains_.back(),
                " are too alike to be separated");
  const Eigen::Matrix3d inverse = mixing.inverse();
  for_each_pixel({0, 0, 3, 3}, [&](int colour, int stain) {
    weights_.at(stain).at(colour) = static_cast<float>(inverse(stain, colour));
  });
  for (int value = 0; value <= UINT16_MAX; ++value)
    densities_.push_back(static_cast<float>(std::log10(white / std::max<double>(value, 0.5))));
}

ImageF Unmixing::amounts(const Colours& colours, const std::string& stain) const {
  const auto [red, green, blue] =
      weights_.at(std::find(stains_.begin(), stains_.end(), stain_key(stain)) - stains_.begin());
  ImageF result(colours[0].rect);
  for (size_t i = 0; i < result.pixels.size(); ++i)
    if (is_scanned(colours, i))
      result.pixels[i] =
          std::max(0.F, red * densities_[colours[0].pixels[i]] + green * densities_[colours[1].pixels[i]] +
                            blue * densities_[colours[2].pixels[i]]);
  return result;
}

}  // namespace scanstain
