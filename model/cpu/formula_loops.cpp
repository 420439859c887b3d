#include "model/cpu/formula_loops.h"

#include <numeric>

#include "common/image.h"
#include "model/cpu/gemm.h"

namespace scanstain::cpu {
namespace {

using Kind = formulas::TensorMap::Kind;

template <class Formula>
SCANSTAIN_VECTORISED float run_range(const Formula formula, int first, int end) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = first; i < end; ++i) sum += formula(i);
  return sum;
}

template <class Formula>
double run_all(const Formula& formula, int count, ThreadPool& pool) {
  // Sums in float32 stay accurate over short runs.
  constexpr int kRun = 2048, kTask = std::is_same_v<Formula, formulas::Disagreement> ? 32 : 16 * kRun;
  std::vector<double> sums(ceil_div(count, kTask));
  pool.run(static_cast<int>(sums.size()), [&](int task, int) {
    const int end = std::min(count, (task + 1) * kTask);
    double sum = 0;
    for (int first = task * kTask; first < end; first += kRun)
      sum += run_range(formula, first, std::min(end, first + kRun));
    sums[task] = sum;
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

SCANSTAIN_VECTORISED void finish_row(const formulas::MatrixProduct product, int row, const float* sums) {
  float* result = product.result + static_cast<ptrdiff_t>(row) * product.columns;
#pragma omp simd
  for (int column = 0; column < product.columns; ++column) result[column] = product.finish(row, column, sums[column]);
}

/// An element at a time would be many times slower than the convolutions' kernel.
double run_all(const formulas::MatrixProduct& product, int count, ThreadPool& pool) {
  constexpr int kTaskRows = 96;
  const int rows = count / product.columns, columns = product.columns, depth = product.depth;
  ImageF b({0, 0, round_up(columns, panel_columns()), depth}), sums({0, 0, b.rect.width, rows});
  for (int k = 0; k < depth; ++k) {
    if (product.transposes)
      for (int column = 0; column < columns; ++column) b.at(column, k) = product.b[column * depth + k];
    else
      std::copy_n(product.b + static_cast<ptrdiff_t>(k) * columns, columns, &b.at(0, k));
  }
  pool.run(ceil_div(rows, kTaskRows), [&](int task, int) {
    const int first = task * kTaskRows, end = std::min(rows, first + kTaskRows);
    multiply({end - first, columns, depth, product.a + static_cast<ptrdiff_t>(first) * depth, depth, 1, b.pixels.data(),
              panel_columns(), b.rect.width, &sums.at(0, first), b.rect.width});
    for (int row = first; row < end; ++row) finish_row(product, row, &sums.at(0, row));
  });
  return 0;
}

template <Kind kKind, bool kAdds = false>
SCANSTAIN_VECTORISED void map_as(const formulas::TensorMap map, MappedPixels p) {
  if (kKind != Kind::kScale && kKind != Kind::kMix && p.a_channels == p.channels) {  // then it is all one long pixel
    p.channels *= p.pixels;
    p.pixels = 1;
  }
  const float share = map.factor_value();
  const int first_coefficient = p.image * map.image_coefficients;
  for (int pixel = 0; pixel < p.pixels; ++pixel, p.a += p.a_channels, p.b += p.channels, p.result += p.channels) {
    const float *a = p.a, *b = p.b;
    float* result = p.result;
    const uint32_t index = p.first_index + pixel * p.channels;
#pragma omp simd
    for (int c = 0; c < p.channels; ++c)
      result[c] = (kAdds ? result[c] : 0) + map(kKind, share, a[c], b[c], first_coefficient + c, index + c);
  }
}

}  // namespace

double run_formula(const formulas::Formula& formula, int count, ThreadPool& pool) {
  return std::visit([&](const auto& chosen) { return run_all(chosen, count, pool); }, formula);
}

void map_pixels(const formulas::TensorMap& map, const MappedPixels& pixels) {
  switch (map.kind) {
    case Kind::kScale:
      return map_as<Kind::kScale>(map, pixels);
    case Kind::kMix:
      return map_as<Kind::kMix>(map, pixels);
    case Kind::kTanh:
      return map_as<Kind::kTanh>(map, pixels);
    case Kind::kTanhGradient:
      return map_as<Kind::kTanhGradient>(map, pixels);
    case Kind::kActivationGradient:
      return map.adds ? map_as<Kind::kActivationGradient, true>(map, pixels)
                      : map_as<Kind::kActivationGradient>(map, pixels);
    case Kind::kComposite:
      return map_as<Kind::kComposite>(map, pixels);
    case Kind::kDropout:
      return map_as<Kind::kDropout>(map, pixels);
  }
}

}  // namespace scanstain::cpu
