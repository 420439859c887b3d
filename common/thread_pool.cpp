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

template <class Condition>
void ThreadPool::wait(std::unique_lock<std::mutex>& lock, std::condition_variable& signal, const Condition& holds) {
  if (spin_.count() > 0 && !holds()) {
    lock.unlock();
    for (const auto end = std::chrono::steady_clock::now() + spin_; !holds() && std::chrono::steady_clock::now() < end;)
      std::this_thread::yield();
    while (!lock.try_lock()) std::this_thread::yield();
  }
  signal.wait(lock, holds);
}

ThreadPool::ThreadPool(int workers, std::chrono::microseconds spin) : spin_(spin) {
  for (int worker = 1; worker < workers; ++worker) {
    threads_.emplace_back([this, worker] {
      std::unique_lock lock(mutex_);
      while (!stopping_) {
        wait(lock, work_arrived_, [&] { return stopping_ || next_ < count_; });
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
      next_ = count_.load();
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
  wait(lock, work_finished_, [&] { return running_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace scanstain
