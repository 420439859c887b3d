#include "tests/emulator/block_runner.h"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <deque>
#include <span>
#include <vector>

#include "common/error.h"
#include "cuda/kernels/hardware.h"
#include "tests/emulator/fragments.h"

namespace scanstain::gpu::emulator {
namespace {

using Fiber = boost::context::fiber;
constexpr Chunk kPoison{{~0U, ~0U, ~0U, ~0U}};

enum class Stop { kFinished, kBarrier, kShuffle, kLoadMatrices, kLoadTransposed, kMultiplyAdd };

struct Thread {
  struct Copy {
    Chunk* to;
    Chunk value;
    size_t group;
  };
  int index = 0;
  Stop stop = Stop::kFinished;
  std::deque<Copy> copies;
  size_t committed_groups = 0;
  // A collective's operands and results.
  const Chunk* row = nullptr;
  Chunk a{}, b{};
  float *sums = nullptr, value = 0;
  int mask = 0;
  Fiber scheduler, fiber;
};
using Warp = std::span<Thread, kWarpLanes>;

float half_at(const Chunk& chunk, int index) { return (index % 2 == 0 ? low_half : high_half)(chunk.words[index / 2]); }

void shuffle(Warp warp) {
  std::array<float, kWarpLanes> values{};
  for (int lane = 0; lane < kWarpLanes; ++lane) values[lane] = warp[lane].value;
  for (int lane = 0; lane < kWarpLanes; ++lane) warp[lane].value = values.at(lane ^ warp[lane].mask);
}

/// Returns the bank conflicts. A matrix's eight rows are free of them if they cover all eight 16-byte bank groups.
uint64_t load_all_matrices(Warp warp) {
  const auto half = [&](Element from) {
    return warp[from.row].row->words[from.column / 2] >> (from.column % 2 * 16) & 0xFFFF;
  };
  for (int lane = 0; lane < kWarpLanes; ++lane)
    for (int word = 0; word < 4; ++word)
      warp[lane].a.words[word] = warp[0].stop == Stop::kLoadTransposed
                                     ? half(transposed_half(lane, 2 * word)) | half(transposed_half(lane, 2 * word + 1))
                                                                                   << 16
                                     : warp[loaded_word(lane, word).row].row->words[loaded_word(lane, word).column];
  uint64_t conflicts = 0;
  for (int first = 0; first < kWarpLanes; first += 8) {
    std::array<int, 8> uses{};
    for (int lane = first; lane < first + 8; ++lane) ++uses[reinterpret_cast<uintptr_t>(warp[lane].row) / 16 % 8];
    conflicts += *std::max_element(uses.begin(), uses.end()) - 1;
  }
  return conflicts;
}

void multiply_all(Warp warp) {
  float a[16][16], b[16][8], product[16][8] = {};
  for (int lane = 0; lane < kWarpLanes; ++lane) {
    for (int i = 0; i < 8; ++i) a[a_element(lane, i).row][a_element(lane, i).column] = half_at(warp[lane].a, i);
    for (int i = 0; i < 4; ++i) b[b_element(lane, i).row][b_element(lane, i).column] = half_at(warp[lane].b, i);
  }
  for (int row = 0; row < 16; ++row)
    for (int k = 0; k < 16; ++k)
      for (int column = 0; column < 8; ++column) product[row][column] += a[row][k] * b[k][column];
  for (int lane = 0; lane < kWarpLanes; ++lane)
    for (int i = 0; i < 4; ++i) warp[lane].sums[i] += product[sum_element(lane, i).row][sum_element(lane, i).column];
}

struct Machine {
  const Launch& launch;
  std::vector<Chunk> shared;
  int block = 0;
  uint64_t bank_conflicts = 0;
  std::string fault;
  std::array<Thread, kBlockThreads> threads;
  Thread* running = nullptr;

  explicit Machine(const Launch& of) : launch(of), shared(of.shared_bytes / sizeof(Chunk)) {
    for (int i = 0; i < kBlockThreads; ++i) {
      threads[i].index = i;
      threads[i].fiber = Fiber(std::allocator_arg, boost::context::fixedsize_stack(64 << 10), [this, i](Fiber&& from) {
        threads[i].scheduler = std::move(from);
        for (;;) run_thread();
        return std::move(threads[i].scheduler);
      });
    }
  }

  void run_thread() {
    try {
      launch.kernel(shared.data());
      if (!running->copies.empty()) throw Error("it ended with copies in flight");
    } catch (const Error& error) {
      fault = text("thread ", running->index, " of block ", block, ": ", error.what());
    }
    pause(Stop::kFinished);
  }

  Thread& pause(Stop stop) const {
    Thread& thread = *running;
    thread.stop = stop;
    thread.scheduler = std::move(thread.scheduler).resume();
    return thread;
  }

  /// Runs a warp until it reaches a barrier or finishes.
  Stop run_warp(Warp warp) {
    for (;;) {
      for (Thread& thread : warp) {
        running = &thread;
        thread.fiber = std::move(thread.fiber).resume();
        if (!fault.empty()) throw Error(fault);
        if (thread.stop != warp[0].stop) throw Error("the lanes of a warp diverge at a collective in block ", block);
      }
      switch (warp[0].stop) {
        case Stop::kShuffle:
          shuffle(warp);
          break;
        case Stop::kLoadMatrices:
        case Stop::kLoadTransposed:
          bank_conflicts += load_all_matrices(warp);
          break;
        case Stop::kMultiplyAdd:
          multiply_all(warp);
          break;
        default:
          return warp[0].stop;
      }
    }
  }

  void run_block() {
    constexpr size_t kWarps = kBlockThreads / kWarpLanes;
    std::fill(shared.begin(), shared.end(), kPoison);
    for (size_t waiting = kWarps; waiting > 0;) {
      waiting = 0;
      for (size_t i = 0; i < kWarps; ++i) {
        const size_t warp = launch.reversed ? kWarps - 1 - i : i;
        waiting += run_warp(Warp(&threads[warp * kWarpLanes], kWarpLanes)) == Stop::kBarrier ? 1 : 0;
      }
      if (waiting % kWarps != 0) throw Error("some warps of block ", block, " never reach a barrier");
    }
  }

  void check_shared(const Chunk* address) const {
    if (address < shared.data() || address >= shared.data() + shared.size())
      throw Error("an access to shared memory is out of bounds");
  }
};

thread_local Machine* machine = nullptr;

}  // namespace

uint64_t run_blocks(const Launch& launch) {
  constexpr int kOrinSharedBytes = 163 << 10;
  if (launch.blocks < 1 || launch.shared_bytes > kOrinSharedBytes) throw Error("an Orin would refuse this launch");
  const auto instance = std::make_unique<Machine>(launch);
  machine = instance.get();
  for (int i = 0; i < launch.blocks; ++i) {
    machine->block = launch.reversed ? launch.blocks - 1 - i : i;
    machine->run_block();
  }
  return machine->bank_conflicts;
}

}  // namespace scanstain::gpu::emulator

namespace scanstain::gpu {

using emulator::machine;
using emulator::Stop;

int thread_index() { return machine->running->index; }
int block_index() { return machine->block; }
void barrier() { machine->pause(Stop::kBarrier); }

float shuffle_xor(float value, int mask) {
  machine->running->value = value;
  machine->running->mask = mask;
  return machine->pause(Stop::kShuffle).value;
}

void check_global_access(const void* address, size_t bytes) {
  const auto start = reinterpret_cast<uintptr_t>(address);
  if (start % bytes != 0) throw Error("an access to global memory is misaligned");
  const auto after = machine->launch.allocations.upper_bound(start);
  if (after == machine->launch.allocations.begin() || start + bytes > std::prev(after)->second)
    throw Error("an access to global memory is out of bounds");
}

void copy_async(Chunk* to, const Chunk* from, bool valid) {
  machine->check_shared(to);
  const Chunk value = load(from);
  machine->running->copies.push_back({to, valid ? value : Chunk{}, machine->running->committed_groups});
  *to = emulator::kPoison;
}

void commit_copies() { ++machine->running->committed_groups; }

void land_copies(size_t pending_groups) {
  auto& copies = machine->running->copies;
  for (; !copies.empty() && copies.front().group + pending_groups < machine->running->committed_groups;
       copies.pop_front())
    *copies.front().to = copies.front().value;
}

Chunk load_matrices(const Chunk* row) {
  machine->check_shared(row);
  machine->running->row = row;
  return machine->pause(Stop::kLoadMatrices).a;
}

Chunk load_transposed_matrices(const Chunk* row) {
  machine->check_shared(row);
  machine->running->row = row;
  return machine->pause(Stop::kLoadTransposed).a;
}

void multiply_add(float (&sums)[4], const Chunk& a, uint32_t b_low, uint32_t b_high) {
  machine->running->sums = sums;
  machine->running->a = a;
  machine->running->b = {{b_low, b_high}};
  machine->pause(Stop::kMultiplyAdd);
}

}  // namespace scanstain::gpu
