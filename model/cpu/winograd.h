#pragma once

#include <array>
#include <cstddef>

namespace scanstain::cpu {

template <size_t kRows, size_t kColumns>
using Matrix = std::array<std::array<float, kColumns>, kRows>;

template <size_t kRows, size_t kColumns>
constexpr Matrix<kColumns, kRows> transposed(const Matrix<kRows, kColumns>& matrix) {
  Matrix<kColumns, kRows> result{};
  for (size_t i = 0; i < kRows; ++i)
    for (size_t j = 0; j < kColumns; ++j) result[j][i] = matrix[i][j];
  return result;
}

/// Winograd's minimal filtering in one dimension: outputs = kOutput ((kWeight taps) * (kInput inputs)).
/// Four outputs of three taps, at the points 0, 1, -1, 2, -2 and infinity.
struct Winograd4x3 {
  static constexpr int kTile = 4, kTaps = 3, kSide = 6;
  static constexpr Matrix<6, 6> kInput{{{4, 0, -5, 0, 1, 0},
                                        {0, -4, -4, 1, 1, 0},
                                        {0, 4, -4, -1, 1, 0},
                                        {0, -2, -1, 2, 1, 0},
                                        {0, 2, -1, -2, 1, 0},
                                        {0, 4, 0, -5, 0, 1}}};
  static constexpr Matrix<6, 3> kWeight{{{1.F / 4, 0, 0},
                                         {-1.F / 6, -1.F / 6, -1.F / 6},
                                         {-1.F / 6, 1.F / 6, -1.F / 6},
                                         {1.F / 24, 1.F / 12, 1.F / 6},
                                         {1.F / 24, -1.F / 12, 1.F / 6},
                                         {0, 0, 1}}};
  static constexpr Matrix<4, 6> kOutput{
      {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}}};
  static constexpr auto kWeightAdjoint = transposed(kWeight);
  static constexpr auto kOutputAdjoint = transposed(kOutput);
};

/// Three outputs of two taps, at the points 0, 1, -1 and infinity.
struct Winograd3x2 {
  static constexpr int kTile = 3, kTaps = 2, kSide = 4;
  static constexpr Matrix<4, 4> kInput{{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, -1, 0, 1}}};
  static constexpr Matrix<4, 2> kWeight{{{1, 0}, {0.5F, 0.5F}, {0.5F, -0.5F}, {0, 1}}};
  static constexpr Matrix<3, 4> kOutput{{{1, 1, 1, 0}, {0, 1, -1, 0}, {0, 1, 1, 1}}};
  static constexpr auto kWeightAdjoint = transposed(kWeight);
  static constexpr auto kOutputAdjoint = transposed(kOutput);
};

}  // namespace scanstain::cpu
