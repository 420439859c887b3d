#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>

namespace scanstain {

/// Uninitialised memory on a cache-line boundary. Large buffers ask for huge pages, which spare the TLB.
/// Not for buffers that come and go: in glibc 2.36, freed aligned blocks go unused and the heap grows.
template <class Element>
class AlignedBuffer {
 public:
  AlignedBuffer() = default;
  explicit AlignedBuffer(size_t count) { reserve(count); }

  /// Makes room for `count` elements. Growing discards the contents.
  void reserve(size_t count) {
    if (count <= count_) return;
    constexpr size_t kHugePageBytes = 2 << 20;
    const size_t bytes = count * sizeof(Element), alignment = bytes >= kHugePageBytes ? kHugePageBytes : 64;
    void* memory = nullptr;
    if (posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
    if (alignment == kHugePageBytes) madvise(memory, bytes, MADV_HUGEPAGE);
    memory_.reset(static_cast<Element*>(memory));
    count_ = count;
  }
  Element* data() const { return memory_.get(); }

 private:
  struct Free {
    void operator()(Element* memory) const { std::free(memory); }
  };
  std::unique_ptr<Element, Free> memory_;
  size_t count_ = 0;
};

}  // namespace scanstain
