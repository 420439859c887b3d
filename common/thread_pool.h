#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace scanstain {

/// The cores that this process may use.
int available_cores();

/// A fixed set of workers. The calling thread is worker 0, so a pool of one starts no thread.
class ThreadPool {
 public:
  using Task = std::function<void(int index, int worker)>;

  /// A thread that would wait first yields for up to `spin`. That pays where short runs follow each other closely,
  /// since waking takes tens of microseconds.
  explicit ThreadPool(int workers, std::chrono::microseconds spin = {});
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int workers() const { return static_cast<int>(threads_.size()) + 1; }

  /// Runs tasks 0 to count - 1, started in order, and waits. The first exception stops the rest and is rethrown.
  void run(int count, const Task& task);

 private:
  void drain(std::unique_lock<std::mutex>& lock, int worker);
  template <class Condition>
  void wait(std::unique_lock<std::mutex>& lock, std::condition_variable& signal, const Condition& holds);

  const std::chrono::microseconds spin_;
  std::mutex mutex_;
  std::condition_variable work_arrived_, work_finished_;
  const Task* task_ = nullptr;
  // They change under the mutex, and a spinning thread reads them without it.
  std::atomic<int> next_ = 0, count_ = 0, running_ = 0;
  std::atomic<bool> stopping_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace scanstain
