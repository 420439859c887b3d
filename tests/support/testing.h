#pragma once

// Debian 12 and JetPack 6 have Catch2 2; JetPack 7 has Catch2 3.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Approx;
#define MENTIONS(words) Catch::Matchers::ContainsSubstring(words)
#else
#include <catch2/catch.hpp>
#define MENTIONS(words) Catch::Matchers::Contains(words)
#endif

#include <iostream>

/// CTest reports a test that prints this as skipped.
#define SKIP_BECAUSE(reason)                      \
  do {                                            \
    std::cout << "SKIPPED: " << (reason) << '\n'; \
    return;                                       \
  } while (false)
