#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

namespace scanstain {

/// One cell, in the slide's full-size pixels. The centre of pixel (0, 0) is (0.5, 0.5).
struct Cell {
  struct Position {
    double x, y;
  };

  int64_t id = 0;
  Position centroid{};
  double area_px = 0;
  double nuclear = 0;       ///< Mean raw intensity inside the outline.
  double cd3 = 0, cd8 = 0;  ///< Mean virtual stain around the centroid, on the image's scale of 0 to 255.
  bool cd3_positive = false, cd8_positive = false;
  double cd3_probability = NAN, cd8_probability = NAN;  ///< NaN if the model is not calibrated.
  std::vector<Position> outline;                        ///< Not closed.
};

/// A position as the tables give it, to two decimals.
inline double as_written(double position) { return std::floor(position * 100 + 0.5) / 100; }

/// MCMICRO's layout: markers come before X_centroid.
constexpr std::string_view kCsvHeader =
    "CellID,nuclear,virtual_CD3,virtual_CD8,X_centroid,Y_centroid,Area,CD3_positive,CD8_positive,"
    "CD3_probability,CD8_probability\n";
std::string csv_rows(std::span<const Cell> cells);

/// QuPath detections, each after a comma and on a line of its own.
constexpr std::string_view kGeoJsonStart = R"({"type":"FeatureCollection","features":[)", kGeoJsonEnd = "\n]}\n";
std::string geojson_features(std::span<const Cell> cells);

}  // namespace scanstain
