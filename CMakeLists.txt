cmake_minimum_required(VERSION 4.4)
project(scanstain VERSION 0.6.0 LANGUAGES CXX)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "scanstain needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. See docs/install.md.")
endif()

option(SCANSTAIN_CUDA "Build the CUDA back end if the toolkit is there" ON)
option(SCANSTAIN_CUDA_REQUIRED "Fail if the toolkit is not there" OFF)
option(SCANSTAIN_CUDNN "Build the cuDNN back end if the library is there" ON)
option(SCANSTAIN_MPI "Train under mpirun if an MPI library is there" ON)
option(SCANSTAIN_TESTS "Build the tests" OFF)
option(SCANSTAIN_WERROR "Treat warnings as errors" OFF)
set(SCANSTAIN_SANITISE "" CACHE STRING "What -fsanitize gets, such as address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CUDA_STANDARD 20)  # the newest that nvcc has
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
# Most of a file's build goes on headers and templates, so files are compiled several at a time. Private names must
# therefore differ within a library.
option(CMAKE_UNITY_BUILD "Compile several files as one" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Without errno and traps to keep, loops with square roots and comparisons vectorise. NaN still behaves as IEEE says.
set(cxx_options -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
  -fno-math-errno -fno-trapping-math -fopenmp-simd)
if(SCANSTAIN_WERROR)
  list(APPEND cxx_options -Werror)
endif()
if(SCANSTAIN_SANITISE)
  list(APPEND cxx_options -fsanitize=${SCANSTAIN_SANITISE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${SCANSTAIN_SANITISE})
else()
  # The compiler's runtime is newer than a distribution's, and the programs must run where it is not installed.
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -static-libstdc++ -static-libgcc")
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")
add_compile_definitions(SCANSTAIN_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})

find_package(Threads REQUIRED)
find_path(JSON_INCLUDE_DIR nlohmann/json.hpp REQUIRED)
include_directories(SYSTEM ${JSON_INCLUDE_DIR})

# Names the files that a source builds in with common/embed.h. Only the assembler reads them, so their hash is what
# tells the build, and a compiler cache, that they have changed.
function(embeds source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(file IN LISTS ARGN)
    file(MD5 ${file} hash)
    string(MD5 all_hashes "${all_hashes}${hash}")
  endforeach()
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS SCANSTAIN_EMBEDDED_HASH=${all_hashes})
endfunction()

foreach(folder common model cuda io calibration firmware-host sections tools)
  add_subdirectory(${folder})
endforeach()
include(packaging/install.cmake)
if(SCANSTAIN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
