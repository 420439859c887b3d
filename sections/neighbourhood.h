#pragma once

#include "sections/chains.h"
#include "sections/section.h"
#include "sections/structure.h"

namespace scanstain {

constexpr double kPaperNeighbourhoodUm = 258;

/// A section with its structures, in its place in the stack.
struct PlacedSection {
  std::unique_ptr<Section> section;
  double pixel_size_um;
  std::vector<Structure> structures;
  Affine from_first;  ///< From the first section's micrometres to its own. It is rigid.
};
using Stack = std::vector<PlacedSection>;

/// The square around one matched structure, on every section. The squares are turned alike and laid centre on centre,
/// and each of their pixels is one of the slide's, so nothing is warped or blended.
class Neighbourhood {
 public:
  Neighbourhood(const Stack& stack, Chain chain, double side_um);

  double pixel_size_um() const { return pixel_size_um_; }
  /// As `Section` gives them, with 0 beyond the slide.
  Image<uint8_t> cells(size_t section) const;
  Image<Rgb> picture(size_t section) const;
  /// 1 within the structure.
  Image<uint8_t> inside(size_t section) const;

 private:
  /// From the square's pixels to the slide's.
  Affine to_slide(size_t section) const;
  template <class Read>
  auto sampled(size_t section, const Read& read) const;

  const Stack& stack_;
  Chain chain_;
  Rect square_;
  double pixel_size_um_;
};

}  // namespace scanstain
