#include "tools/archive/slide_list.h"

#include <map>
#include <set>

#include "common/json.h"
#include "common/letter_case.h"
#include "firmware-host/summary.h"
#include "io/sources/scan_source.h"
#include "tools/archive/cohort.h"

namespace scanstain {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostSlides = 100'000;

bool is_result_image(const Path& path) {
  std::error_code absent;
  return (path.filename() == kStainImageName || path.filename() == kLabelImageName) &&
         fs::exists(path.parent_path() / "summary.json", absent);
}

/// Adds each slide with the subfolder that it is in. `visited` ends loops of links.
void walk(const Path& folder, const Path& subfolder, std::set<Path>& visited, std::vector<ListedSlide>& found) {
  if (!visited.insert(fs::weakly_canonical(folder)).second) return;
  std::error_code unreadable;
  std::vector<Path> entries(fs::directory_iterator(folder, unreadable), {});
  if (unreadable || is_scan_folder(folder)) return found.push_back({folder, subfolder.parent_path()});
  std::sort(entries.begin(), entries.end());
  for (const Path& path : entries) {
    if (path.filename().string().starts_with('.')) continue;
    if (fs::is_directory(path, unreadable))
      walk(path, subfolder / path.filename(), visited, found);
    else if (has_slide_name(path) && !is_result_image(path))
      found.push_back({path, subfolder});
    if (found.size() > kMostSlides) throw Error("there are more than the limit of ", kMostSlides, " slides");
  }
}

/// The file that the results in a folder are of. Results from before version 0.5 give only its name.
std::optional<Path> owner_of(const Path& folder) try {
  const Json input = read_summary_json(folder / "summary.json").at("provenance").at("input");
  return input.value("path", input.at("name").get<std::string>());
} catch (const std::exception&) {
  return std::nullopt;
}

/// The stem, or what tells it from another slide with that stem.
std::array<Path, 3> possible_names(const ListedSlide& slide) {
  const Path whole = fs::weakly_canonical(slide.path);
  const std::string own = fs::is_directory(whole) ? whole.filename() : slide.path.filename();
  const std::string stem = slide_stem(own), hashed = text(own, '-', std::hex, fnv1a(whole.string()));
  const bool is_usable = stem.find_first_not_of('.') != std::string::npos && stem != kCohortTableName;
  return {slide.name / (is_usable ? stem : hashed), slide.name / (is_usable ? own : hashed), slide.name / hashed};
}

/// Turns each slide's subfolder into its name. Those that have results choose first.
void give_names(std::vector<ListedSlide>& slides, const Path& output) {
  std::set<std::string> taken;  // in lower case, as shares may be
  std::vector<ListedSlide*> unnamed;
  for (ListedSlide& slide : slides) {
    const std::array<Path, 3> names = possible_names(slide);
    const Path whole = valid_utf8(fs::weakly_canonical(slide.path));  // as a summary has it
    const auto* own = std::ranges::find_if(names, [&](const Path& name) {
      const std::optional<Path> owner = owner_of(output / name);
      std::error_code unknown;
      const bool has_moved = owner && owner->filename() == whole.filename() && !fs::exists(*owner, unknown);
      return (owner == whole || has_moved) && !taken.contains(lower_case(name));
    });
    if (own == names.end())
      unnamed.push_back(&slide);
    else
      taken.insert(lower_case(slide.name = *own));
  }
  for (ListedSlide* slide : unnamed) {
    const std::array<Path, 3> names = possible_names(*slide);
    slide->name = *std::find_if(names.begin(), names.end() - 1, [&](const Path& name) {
      return !taken.contains(lower_case(name)) && !owner_of(output / name);
    });
    taken.insert(lower_case(slide->name));
  }
}

}  // namespace

std::vector<ListedSlide> list_slides(const std::vector<Path>& inputs, const Path& output) {
  std::vector<ListedSlide> slides;
  std::set<Path> visited;
  for (const Path& input : inputs) {
    std::error_code absent;
    if (!output.empty() && !fs::equivalent(input, output, absent)) visited.insert(fs::weakly_canonical(output));
    if (fs::is_directory(input, absent))
      walk(input, {}, visited, slides);
    else
      slides.push_back({input, {}});
  }
  std::vector<Path> paths;
  std::map<Path, Path> subfolders;
  for (const ListedSlide& slide : slides) subfolders.emplace(paths.emplace_back(slide.path), slide.name);
  slides.clear();
  for (const Path& path : without_parts(paths)) slides.push_back({path, subfolders[path]});
  if (slides.empty()) throw Error("there is no TIFF, CZI, PNG or JPEG slide in ", inputs.front().string());

  give_names(slides, output);
  return slides;
}

}  // namespace scanstain
