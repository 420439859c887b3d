#pragma once

#include <dlfcn.h>

#include "common/error.h"

namespace scanstain::gpu {

/// A library that is loaded when it is first used, so that one installed program runs with it and without.
class OptionalLibrary {
 public:
  /// Tries each name or path in turn. `absence` is the error if none loads.
  OptionalLibrary(std::initializer_list<const char*> names, const char* absence) : absence_(absence) {
    for (const char* name : names)
      if (handle_ == nullptr) handle_ = dlopen(name, RTLD_NOW);
  }

  template <class Function>
  Function* function(const char* name) const {
    void* found = handle_ == nullptr ? nullptr : dlsym(handle_, name);
    if (found == nullptr) throw Error(absence_);
    return reinterpret_cast<Function*>(found);
  }

 private:
  const char* absence_;
  void* handle_ = nullptr;
};

}  // namespace scanstain::gpu
