#include "sections/blobs.h"

#include <numeric>

#include "common/error.h"

namespace scanstain {
namespace {

bool starts_before(const Run& a, const Run& b) { return std::pair(a.y, a.left) < std::pair(b.y, b.left); }

/// Sorts, and joins the runs that the parts' borders cut.
std::vector<Run> whole_runs(std::vector<Run> runs) {
  std::sort(runs.begin(), runs.end(), starts_before);
  size_t count = 0;
  for (const Run& run : runs) {
    Run* last = count > 0 ? &runs[count - 1] : nullptr;
    if (last != nullptr && last->y == run.y && last->right == run.left && last->label == run.label)
      last->right = run.right;
    else
      runs[count++] = run;
  }
  runs.resize(count);
  return runs;
}

}  // namespace

Ring Blob::outline(bool is_smooth) const {
  const auto has = [&](int x, int y) {
    const auto after = std::upper_bound(runs.begin(), runs.end(), Run{y, x}, starts_before);
    return after != runs.begin() && after[-1].y == y && after[-1].right > x;
  };
  // It walks from corner to corner with the blob on its right, and looks at the two pixels ahead.
  Ring ring;
  int x = runs.front().left, y = runs.front().y, dx = 1, dy = 0;
  do {
    if (is_smooth) ring.push_back({x + dx / 2.0, y + dy / 2.0});
    x += dx, y += dy;
    const bool has_right = has(x + (dx - dy - 1) / 2, y + (dy + dx - 1) / 2);
    if (has_right && !has(x + (dx + dy - 1) / 2, y + (dy - dx - 1) / 2)) continue;
    std::tie(dx, dy) = has_right ? std::pair(dy, -dx) : std::pair(-dy, dx);
    if (!is_smooth) ring.push_back({static_cast<double>(x), static_cast<double>(y)});
  } while (x != runs.front().left || y != runs.front().y);
  return oriented(std::move(ring), false);
}

void BlobFinder::add(const Image16& labels) {
  std::vector<Run> found;
  for (int y = labels.rect.y; y < labels.rect.bottom(); ++y) {
    const uint16_t* row = &labels.at(labels.rect.x, y);
    for (int left = 0, right = 0; left < labels.rect.width; left = right) {
      while (right < labels.rect.width && row[right] == row[left]) ++right;
      if (row[left] != 0) found.push_back({y, labels.rect.x + left, labels.rect.x + right, row[left]});
    }
  }
  const std::lock_guard lock(mutex_);
  if (runs_.size() + found.size() > kMostRuns)
    throw Error("the outlines cross more than the limit of ", kMostRuns, " rows in all; is it an image of labels?");
  runs_.insert(runs_.end(), found.begin(), found.end());
}

std::vector<Blob> BlobFinder::finish() {
  const std::vector<Run> runs = whole_runs(std::move(runs_));
  std::vector<uint32_t> parents(runs.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](size_t run) {
    while (parents[run] != run) run = parents[run] = parents[parents[run]];
    return static_cast<uint32_t>(run);
  };
  for (size_t run = 0, first_above = 0; run < runs.size(); ++run) {
    const Run& own = runs[run];
    while (std::pair(runs[first_above].y, runs[first_above].right) <= std::pair(own.y - 1, own.left)) ++first_above;
    for (size_t above = first_above; runs[above].y < own.y && runs[above].left < own.right; ++above) {
      const uint32_t a = root(above), b = root(run);
      if (runs[above].label == own.label) parents[std::max(a, b)] = std::min(a, b);
    }
  }
  std::vector<Blob> blobs;
  std::vector<uint32_t> blob_of_root(runs.size());
  for (size_t run = 0; run < runs.size(); ++run) {
    if (root(run) == run) {
      blob_of_root[run] = blobs.size();
      blobs.emplace_back();
    }
    blobs[blob_of_root[root(run)]].runs.push_back(runs[run]);
  }
  return blobs;
}

}  // namespace scanstain
