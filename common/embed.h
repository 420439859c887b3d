#pragma once

#include <string_view>

/// Has the assembler copy a file into the program, and defines `name()`, which gives its bytes. Use it outside any
/// namespace, and name the file to CMake's `embeds`.
#define SCANSTAIN_EMBED(name, path)                                                                    \
  __asm__(".pushsection .rodata\n" #name "_begin: .incbin \"" path "\"\n" #name "_end:\n.popsection"); \
  extern "C" __attribute__((visibility("hidden"))) const char name##_begin[], name##_end[];            \
  static std::string_view name() { return {name##_begin, name##_end}; }
