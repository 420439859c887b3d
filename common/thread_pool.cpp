#include "common/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <utility>

namespace scanstain {

int available_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

ThreadPool::ThreadPool(int workers) {
  for (int worker = 1; worker < workers; ++worker) {
    threads_.emplace_back([this, worker] {
      std::unique_lock lock(mutex_);
      while (!stopping_) {
        work_arrived_.wait(lock, [&] { return stopping_ || next_ < count_; });
        drain(lock, worker);
      }
    });
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  work_arrived_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::drain(std::unique_lock<std::mutex>& lock, int worker) {
  while (next_ < count_) {
    const int index = next_++;
    ++running_;
    lock.unlock();
    std::exception_ptr failure;
    try {
      (*task_)(index, worker);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    --running_;
    if (failure && !failure_) {
      failure_ = failure;
      next_ = count_;
    }
  }
  if (running_ == 0) work_finished_.notify_one();
}

void ThreadPool::run(int count, const Task& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  next_ = 0;
  count_ = count;
  if (count > 1) work_arrived_.notify_all();
  drain(lock, 0);
  work_finished_.wait(lock, [&] { return running_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace scanstain
