#include "firmware-host/service/scan_canvas.h"

namespace scanstain {
namespace {

constexpr int kBlockPx = WorkingImage::kBlockPx;

}  // namespace

ScanCanvas::ScanCanvas(const Spool& spool, Placement placement, SlideDescription slide, Networks& networks,
                       const Path& folder)
    : spool_(spool),
      placement_(std::move(placement)),
      awaited_(std::in_place),
      mosaic_([this](int index, const Rect& part) { return placement_.read(spool_, frames_.at(index), part); },
              placement_.pixel_size_um, !spool.slide().begin().stitched()),
      job_(std::move(slide), networks, folder),
      blocks_(job_.image().slide().bounds.tiles(kBlockPx)) {
  for (const wire::Field& field : spool.slide().begin().plan()) {
    PlacedFrame planned = placement_.place(field);
    if (!spool.slide().begin().stitched()) planned.rect = planned.rect.grown(kPlanTolerancePx);
    awaited_->add(plan_[planned.index] = planned);
  }
}

bool ScanCanvas::add(const wire::SpooledFrame& frame) {
  const PlacedFrame placed = placement_.place(frame.field());
  if (blocks_.has_taken_any(placed.rect.intersection(job_.image().slide().bounds).tiles(kBlockPx))) return false;
  frames_[placed.index] = frame;
  mosaic_.add(placed);
  if (const auto planned = plan_.find(placed.index); awaited_ && planned != plan_.end())
    awaited_->remove(planned->second);
  return true;
}

void ScanCanvas::stop_waiting(const Rect& bounds) {
  awaited_.reset();
  if (!job_.description().is_open_ended) return;
  job_.trim(bounds);
  blocks_.trim(bounds.tiles(kBlockPx));
}

int ScanCanvas::compose(ThreadPool& pool, Quota quota) {
  const auto rect_of = [&](TileIndex block) {
    return job_.image().slide().bounds.tile(block.column, block.row, kBlockPx);
  };
  const auto is_ready = [&](TileIndex block) {
    return !awaited_ || (ahead_.intersection(rect_of(block)).empty() && awaited_->touching(rect_of(block)).empty());
  };
  const auto has_frames = [&](TileIndex block) {
    const bool any = !mosaic_.layout().touching(rect_of(block)).empty();
    if (!any) job_.add_empty_block(rect_of(block));
    return any;
  };
  std::vector<Rect> rects;
  for (const TileIndex block : blocks_.take(quota, is_ready, has_frames)) rects.push_back(rect_of(block));
  mosaic_.prepare(rects, pool);
  pool.run(static_cast<int>(rects.size()), [&](int index, int) { job_.add_block(mosaic_.compose(rects[index])); });
  return static_cast<int>(rects.size());
}

}  // namespace scanstain
