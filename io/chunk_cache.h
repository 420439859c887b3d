#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <tuple>

#include "common/image.h"

namespace scanstain {

/// Keeps decoded strips and tiles that several regions share, so that each is decoded once.
class ChunkCache {
 public:
  using Key = std::tuple<int, int, int>;  ///< Channel, column, row.
  using Chunk = std::shared_future<Image16>;

  /// Drops the least recently used chunks beyond `capacity`.
  explicit ChunkCache(size_t capacity) : capacity_(capacity) {}

  /// Decodes on this thread, unless the chunk is kept or another thread has begun it. Errors come from `get()`.
  Chunk fetch(const Key& key, const std::function<Image16()>& decode) {
    std::packaged_task<Image16()> task(decode);
    std::unique_lock lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
      return found->second->second;
    }
    Chunk chunk = task.get_future().share();
    index_[key] = recent_.emplace(recent_.begin(), key, chunk);
    if (recent_.size() > capacity_) {
      index_.erase(recent_.back().first);
      recent_.pop_back();
    }
    lock.unlock();
    task();
    return chunk;
  }

 private:
  using Entries = std::list<std::pair<Key, Chunk>>;
  size_t capacity_;
  std::mutex mutex_;
  Entries recent_;
  std::map<Key, Entries::iterator> index_;
};

}  // namespace scanstain
