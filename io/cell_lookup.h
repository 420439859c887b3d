#pragma once

#include <functional>

#include "common/file.h"
#include "io/cell_tables.h"

// Finds cells in the tables that cell_tables.h writes, in little memory.
namespace scanstain {

/// Gives each row's id, centroid, area and classes. Throws if the file is not as it was written.
void visit_csv_cells(const Path& csv, const std::function<void(const Cell&)>& visit);

/// The features of these ids, which must rise, each after a comma. It bisects the file, and leaves out what is not
/// there.
std::string find_geojson_features(const File& geojson, std::span<const int64_t> ids);

}  // namespace scanstain
