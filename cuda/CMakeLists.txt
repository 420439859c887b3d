# Host code that knows no CUDA header. It drives a GPU or the emulator alike.
add_library(gpu_host device_backend.cpp device_training.cpp gemm_shape.cpp kernel_layers.cpp layer.cpp library_layer.cpp)
target_link_libraries(gpu_host PUBLIC graph)

add_library(gpu absent_backends.cpp)
target_link_libraries(gpu PUBLIC gpu_host)

if(SCANSTAIN_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  if(SCANSTAIN_CUDA_REQUIRED)
    message(FATAL_ERROR "No CUDA toolkit, 12 or later, was found. On a Jetson: sudo apt-get install nvidia-jetpack")
  endif()
  message(STATUS "CUDA back end: no (it needs a CUDA toolkit, 12 or later)")
  return()
endif()

# Orin, Hopper and Thor; other GPUs from Ampere on compile the PTX when they first start.
if(NOT CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 80-virtual 87-real 90-real)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 110-real)
  endif()
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # only now: CMake 3.22 needs the runtime to test the compiler
message(STATUS "CUDA back end: ${CUDAToolkit_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")

add_library(cuda_device OBJECT cuda_device.cu)
target_compile_options(cuda_device PRIVATE -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  $<$<BOOL:${SCANSTAIN_WERROR}>:--Werror=all-warnings>)
target_sources(gpu PRIVATE cuda_backend.cpp nccl_team.cpp $<TARGET_OBJECTS:cuda_device>)
set_target_properties(gpu PROPERTIES LINKER_LANGUAGE CXX)
target_compile_definitions(gpu PUBLIC SCANSTAIN_WITH_CUDA)
target_link_libraries(gpu PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})

# CUDNN_ROOT may name the folder of a Python wheel, whose library has only its versioned name.
find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDNN_ROOT}/include ${CUDAToolkit_INCLUDE_DIRS})
find_library(CUDNN_LIBRARY NAMES libcudnn.so.9 HINTS ${CUDNN_ROOT}/lib ${CUDAToolkit_LIBRARY_DIR})
if(SCANSTAIN_CUDNN AND CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  message(STATUS "cuDNN back end: ${CUDNN_LIBRARY}")
  target_sources(gpu PRIVATE cudnn_backend.cpp)
  target_include_directories(gpu SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
  target_compile_definitions(gpu PUBLIC SCANSTAIN_WITH_CUDNN)
  set_property(SOURCE cudnn_backend.cpp PROPERTY COMPILE_DEFINITIONS SCANSTAIN_CUDNN_LIBRARY="${CUDNN_LIBRARY}")
else()
  message(STATUS "cuDNN back end: no (it needs cuDNN 9)")
endif()
