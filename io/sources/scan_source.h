#pragma once

#include <memory>
#include <optional>

#include "io/protocol/framing.h"
#include "io/slide_input.h"

namespace scanstain {

/// What the user said about the scans in a folder. The focal plane and time point are for slide files only.
struct SourceChoices : ReadChoices {
  Seconds quiet_time{0};  ///< For how long files with no end marker must be unchanged to count as finished.
};

/// A scan on disk, which may still be growing.
class ScanSource {
 public:
  virtual ~ScanSource() = default;

  /// Looks for what is new. Throws if the files, as they are now, cannot be used.
  virtual void poll() = 0;
  /// `part` counts from the frame's corner. Threads may call this at once, but not during `poll`.
  virtual Image16 read(int index, const Rect& part) const = 0;

  /// Empty until the first frame is there. It has no slide id.
  std::optional<wire::Begin> description;
  /// Those that are written, in the order in which they were found.
  std::vector<wire::Field> frames;
  bool is_finished = false;
  int scene_count = 1;       ///< A slide file has a source for each. It has none if another file stands for its slide.
  std::string name_suffix;   ///< Tells those apart.
  bool is_hopeless = false;  ///< What `poll` threw holds until the file changes.
};

std::unique_ptr<ScanSource> open_squid_folder(const Path& folder, const SourceChoices& choices);
std::unique_ptr<ScanSource> open_ndtiff_folder(const Path& folder, const SourceChoices& choices);
/// `place` counts the file's specimens from 0.
std::unique_ptr<ScanSource> open_scene_source(const Path& path, int place, const SourceChoices& choices);

/// Whether it is a folder of raw frames from Squid or in NDTiff.
bool is_scan_folder(const Path& path);
/// Null if the path is none of these three.
std::unique_ptr<ScanSource> open_scan_source(const Path& path, const SourceChoices& choices, int place = 0);

/// Changes when a scan of any of the three kinds gains or changes frames.
std::string source_signature(const Path& path);

/// Tells when something has stopped changing.
class Stillness {
 public:
  /// Whether the previous call gave this too, and it was first given at least `quiet_time` ago.
  bool observe(const std::string& signature, Seconds quiet_time);

 private:
  std::string signature_;
  std::chrono::steady_clock::time_point since_;
};

/// Names one scan by its path and by something that another scan at that path would not share.
std::string scan_key(const Path& path, const std::string& identity);

/// The nuclear one among a microscope's channel names, or empty while it may be yet to come.
std::optional<std::string> pick_nuclear_channel(const std::vector<std::string>& names, const std::string& wanted,
                                                bool has_seen_all);

/// Frames of one size that cover `bounds`, in raster order, each overlapping the next by at least `overlap`.
std::vector<Rect> cut_into_frames(const Rect& bounds, int width, int height, double overlap);
wire::Field field_at(int index, const Rect& rect, double pixel_size_um);
/// The parts of Begin that a slide file gives.
wire::Begin describe_slide(const SlideInfo& info, int channel, double pixel_size_um);

}  // namespace scanstain
