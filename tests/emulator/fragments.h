#pragma once

// Which element of a matrix a lane's `index`-th value is, for mma.m16n8k16 and ldmatrix.x4, from the PTX manual.
// tests/cuda/fragment_layout_test.cpp compares these with CuTe's.
namespace scanstain::gpu::emulator {

struct Element {
  int row, column;
};

/// A is 16 rows by 16 deep, B is 16 deep by 8 columns, and the sums are 16 by 8.
constexpr Element a_element(int lane, int index) {
  return {lane / 4 + index / 2 % 2 * 8, lane % 4 * 2 + index % 2 + index / 4 * 8};
}
constexpr Element b_element(int lane, int index) { return {lane % 4 * 2 + index % 2 + index / 2 * 8, lane / 4}; }
constexpr Element sum_element(int lane, int index) { return {lane / 4 + index / 2 * 8, lane % 4 * 2 + index % 2}; }

/// The lane whose row a result word comes from, and the word within that row.
constexpr Element loaded_word(int lane, int word) { return {8 * word + lane / 4, lane % 4}; }

/// With .trans: the lane whose row a result's `index`-th half comes from, and the half within that row.
constexpr Element transposed_half(int lane, int index) {
  return {8 * (index / 2) + lane % 4 * 2 + index % 2, lane / 4};
}

}  // namespace scanstain::gpu::emulator
