#pragma once

#include <vector>

#include "common/file.h"

namespace scanstain {

constexpr const char* kCohortTableName = "cohort.csv";

/// What became of one scene, or of a slide that could not be opened.
struct Outcome {
  std::string slide;
  Path folder;
  std::string failure;  ///< Empty if the folder has its results.
  bool was_finished_before = false;
};

/// The text of a table in `table_folder`: a row for each outcome, and one for each class of its regions.
std::string cohort_table(const std::vector<Outcome>& outcomes, const Path& table_folder);

/// The results in and below the folders. A folder with a failure.txt failed for the reason in it.
std::vector<Outcome> find_outcomes(const std::vector<Path>& folders);

/// The text of the summary.json above the folders of a file's scenes, which must all be finished.
std::string summary_of_scenes(const std::vector<Outcome>& scenes);

}  // namespace scanstain
