// Preloaded into the service, this kills it at the Nth call that changes a file in a folder named "models", counted
// from when the file that KILL_PLAN names appears, with N in it. A write is cut in half.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>

namespace {

bool is_last_step(const std::string& path) {
  static std::atomic<int> steps = 0;
  const char* plan = std::getenv("KILL_PLAN");
  int last = 0;
  return plan != nullptr && path.contains("/models") && std::ifstream(plan) >> last && ++steps == last;
}

std::string path_of(int descriptor) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored);
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

void step(const std::string& path) {
  if (is_last_step(path)) raise(SIGKILL);
}

}  // namespace

extern "C" {

ssize_t pwrite(int descriptor, const void* data, size_t bytes, off_t offset) {
  const bool is_last = is_last_step(path_of(descriptor));
  const ssize_t written = real<decltype(pwrite)>("pwrite")(descriptor, data, is_last ? bytes / 2 : bytes, offset);
  if (is_last) raise(SIGKILL);
  return written;
}

int fsync(int descriptor) {
  step(path_of(descriptor));
  return real<decltype(fsync)>("fsync")(descriptor);
}

int rename(const char* from, const char* to) noexcept {
  step(to);
  return real<decltype(rename)>("rename")(from, to);
}

int remove(const char* path) noexcept {
  step(path);
  return real<decltype(remove)>("remove")(path);
}

}  // extern "C"
