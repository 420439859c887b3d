#ifdef SCANSTAIN_WITH_CUTE
#include <cute/tensor.hpp>
#endif

#include "tests/emulator/fragments.h"
#include "tests/support/testing.h"

namespace scanstain::gpu::emulator {

TEST_CASE("the emulator's fragment layouts are CuTe's", "[cute]") {
#ifdef SCANSTAIN_WITH_CUTE
  // CuTe maps (lane, value) to a column-major index; its B is columns by depth, and its copies count bits.
  using Mma = cute::MMA_Traits<cute::SM80_16x8x16_F32F16F16F32_TN>;
  using Copy = cute::Copy_Traits<cute::SM75_U32x4_LDSM_N>;
  using TransposingCopy = cute::Copy_Traits<cute::SM75_U16x8_LDSM_T>;
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < 8; ++i) {
      CHECK(Mma::ALayout{}(lane, i) == a_element(lane, i).row + 16 * a_element(lane, i).column);
      CHECK(TransposingCopy::DstLayout{}(lane, 16 * i) ==
            TransposingCopy::SrcLayout{}(transposed_half(lane, i).row, 16 * transposed_half(lane, i).column));
    }
    for (int i = 0; i < 4; ++i) {
      CHECK(Mma::BLayout{}(lane, i) == b_element(lane, i).column + 8 * b_element(lane, i).row);
      CHECK(Mma::CLayout{}(lane, i) == sum_element(lane, i).row + 16 * sum_element(lane, i).column);
      CHECK(Copy::DstLayout{}(lane, 32 * i) ==
            Copy::SrcLayout{}(loaded_word(lane, i).row, 32 * loaded_word(lane, i).column));
    }
  }
#else
  SKIP_BECAUSE("CuTe's headers were not found; configure with -DCUTE_INCLUDE_DIR=DIR");
#endif
}

}  // namespace scanstain::gpu::emulator
