#include "model/train/orthogonalise.h"

#include <numeric>

#include "common/image.h"
#include "model/cpu/gemm.h"

namespace scanstain {
namespace {

/// Matrices are images whose width is a whole number of the kernel's panels.
ImageF product(const ImageF& a, const ImageF& b) {
  ImageF result({0, 0, b.rect.width, a.rect.height});
  cpu::multiply({a.rect.height, b.rect.width, a.rect.width, a.pixels.data(), a.rect.width, 1, b.pixels.data(),
                 cpu::panel_columns(), b.rect.width, result.pixels.data(), b.rect.width});
  return result;
}

ImageF transposed(const ImageF& matrix) {
  ImageF result({0, 0, matrix.rect.height, matrix.rect.width});
  for_each_pixel(matrix.rect, [&](int x, int y) { result.at(y, x) = matrix.at(x, y); });
  return result;
}

}  // namespace

std::vector<float> orthogonalised(const std::vector<float>& matrix, int rows) {
  // X becomes (a + b S + c S S) X, where S = X X'. The coefficients trade exactness for speed (Jordan et al. 2024).
  constexpr float kA = 3.4445F, kB = -4.775F, kC = 2.0315F;
  const Rect size{0, 0, static_cast<int>(matrix.size()) / rows, rows};
  const auto norm =
      static_cast<float>(std::sqrt(std::inner_product(matrix.begin(), matrix.end(), matrix.begin(), 1e-30)));
  ImageF x(size);
  std::transform(matrix.begin(), matrix.end(), x.pixels.begin(), [&](float value) { return value / norm; });
  x = x.cropped({0, 0, round_up(size.width, cpu::panel_columns()), round_up(rows, cpu::panel_columns())});
  for (int step = 0; step < 5; ++step) {
    const ImageF square = product(x, transposed(x));
    ImageF factor = product(square, square);
    for (size_t i = 0; i < factor.pixels.size(); ++i) factor.pixels[i] = kB * square.pixels[i] + kC * factor.pixels[i];
    for (int i = 0; i < factor.rect.width; ++i) factor.at(i, i) += kA;
    x = product(factor, x);
  }
  return x.cropped(size).pixels;
}

}  // namespace scanstain
