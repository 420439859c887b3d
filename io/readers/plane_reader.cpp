#include "io/readers/plane_reader.h"

#include "common/error.h"
#include "io/slide.h"

namespace scanstain {
namespace {

constexpr size_t kLeastBudgetBytes = 6 << 20, kMostBudgetBytes = size_t{1280} << 20;

/// Enough for the pieces that reach from one row of blocks into the next, or for all of a row's bands.
size_t sweep_bytes(const Plane& plane) {
  const bool crosses_columns = kSweepBlockPx % plane.piece_width != 0;
  if (!crosses_columns && kSweepBlockPx % plane.piece_height == 0) return 0;
  const size_t rows = 2 * plane.piece_height + (crosses_columns ? kSweepBlockPx * 5 / 4 : 0);
  return rows * plane.bounds.width * plane.format.pixel_bytes();
}

Pixels decode(const Plane& plane, const Piece& piece, int sample) try {
  return plane.decode(piece, sample);
} catch (const Error& error) {
  throw Error("at pixel (", piece.rect.x, ", ", piece.rect.y, ") ", error.what());
}

}  // namespace

PlaneReader::PlaneReader(std::shared_ptr<const Plane> plane, int readers)
    : plane_(std::move(plane)),
      budget_bytes_(std::min(std::max(sweep_bytes(*plane_), kLeastBudgetBytes), kMostBudgetBytes / readers)) {}

template <class Value>
std::vector<Image<Value>> PlaneReader::read(const Rect& region, int first_sample, int count) {
  std::vector<Image<Value>> images;
  images.reserve(count);
  for (int i = 0; i < count; ++i) images.emplace_back(region);
  if (plane_->has_samples_apart) {
    for (int i = 0; i < count; ++i)
      visit_parts(region, first_sample + i, [&](const Pixels& part) { part.paste_into(std::span(&images[i], 1), 0); });
  } else {
    visit_parts(region, 0, [&](const Pixels& part) { part.paste_into(std::span(images), first_sample); });
  }
  return images;
}
template std::vector<Image16> PlaneReader::read(const Rect&, int, int);
template std::vector<Image<double>> PlaneReader::read(const Rect&, int, int);

void PlaneReader::visit_parts(const Rect& region, int sample, const std::function<void(const Pixels&)>& visit) {
  const std::vector<Piece> pieces = plane_->pieces(region);
  const auto blocks_of = [&](const Piece& piece) { return piece.rect.intersection(region).tiles(kSweepBlockPx); };
  // All shared pieces are begun before any is waited for, so that threads split them.
  std::vector<std::shared_ptr<Kept>> shared(pieces.size());
  for (size_t i = 0; i < pieces.size(); ++i)
    if (!region.contains(pieces[i].rect)) shared[i] = fetch(pieces[i], sample, blocks_of(pieces[i]));

  const bool sweeps = region == plane_->bounds.intersection(region.tiles(kSweepBlockPx).scaled(kSweepBlockPx));
  for (size_t i = 0; i < pieces.size(); ++i) {
    std::vector<Part> parts;
    if (const std::shared_ptr<Kept> kept = std::move(shared[i])) {
      kept->decoded.get();
      const std::lock_guard lock(mutex_);
      for_each_pixel(blocks_of(pieces[i]), [&](int column, int row) {
        Part& part = kept->parts.at(column, row);
        parts.push_back(part);
        if (!sweeps || !part) return;
        kept->bytes -= part->size_bytes();
        if (kept->is_listed) kept_bytes_ -= part->size_bytes();
        part.reset();
      });
      if (kept->bytes == 0) forget(*kept);
    }
    if (parts.empty() || std::count(parts.begin(), parts.end(), nullptr) > 0)
      visit(decode(*plane_, pieces[i], sample));
    else
      for (const Part& part : parts) visit(*part);
  }
}

std::shared_ptr<PlaneReader::Kept> PlaneReader::fetch(const Piece& piece, int sample, const Rect& wanted_blocks) {
  const Key key{piece.index, sample};
  std::unique_lock lock(mutex_);
  if (const auto found = index_.find(key); found != index_.end()) {
    std::shared_ptr<Kept> kept = *found->second;
    recent_.splice(recent_.begin(), recent_, found->second);
    if (kept->parts.pixels.empty() || kept->parts.at(wanted_blocks.x, wanted_blocks.y)) return kept;
    forget(*kept);
  }
  std::promise<void> decoded;
  auto kept = std::make_shared<Kept>(Kept{key, decoded.get_future().share()});
  index_[key] = recent_.insert(recent_.begin(), kept);
  lock.unlock();
  try {
    const auto whole = std::make_shared<const Pixels>(decode(*plane_, piece, sample));
    Image<Part> parts(piece.rect.tiles(kSweepBlockPx));
    size_t bytes = 0;
    for_each_pixel(parts.rect, [&](int column, int row) {
      const Rect part = whole->rect.tile(column, row, kSweepBlockPx);
      if (part.empty()) return;
      parts.at(column, row) = part == whole->rect ? whole : std::make_shared<const Pixels>(whole->cropped(part));
      bytes += parts.at(column, row)->size_bytes();
    });
    lock.lock();
    kept->parts = std::move(parts);
    kept->bytes = bytes;
    if (kept->is_listed) kept_bytes_ += bytes;
    while (kept_bytes_ > budget_bytes_ && recent_.size() > 1) forget(*recent_.back());
    decoded.set_value();
  } catch (...) {
    if (!lock) lock.lock();
    forget(*kept);  // a network share may do better next time
    decoded.set_exception(std::current_exception());
    throw;
  }
  return kept;
}

void PlaneReader::forget(Kept& kept) {
  if (!std::exchange(kept.is_listed, false)) return;
  kept_bytes_ -= kept.bytes;
  recent_.erase(index_.extract(kept.key).mapped());
}

}  // namespace scanstain
