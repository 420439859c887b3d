# What every back end needs. It uses no compiled library, so that gpu-check runs on a bare GPU host.
add_library(graph architectures.cpp arena.cpp graph.cpp network.cpp safetensors.cpp
  train/backpropagation.cpp train/parameters.cpp train/recipe.cpp train/training_step.cpp)
target_link_libraries(graph PUBLIC common)

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(OpenSSL REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_library(HIGHWAY_LIBRARY hwy)
find_path(HIGHWAY_INCLUDE_DIR hwy/per_target.h)  # absent before Highway 1.0
if(NOT HIGHWAY_LIBRARY OR NOT HIGHWAY_INCLUDE_DIR)
  include(FetchContent)
  FetchContent_Declare(highway URL https://github.com/google/highway/archive/refs/tags/1.0.3.tar.gz
    URL_HASH SHA256=566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(highway)
  add_library(highway ${highway_SOURCE_DIR}/hwy/per_target.cc ${highway_SOURCE_DIR}/hwy/targets.cc)
  target_include_directories(highway SYSTEM PUBLIC ${highway_SOURCE_DIR})
  target_compile_options(highway PRIVATE -w)
  set(HIGHWAY_LIBRARY highway)
endif()

add_library(model
  cell_calibration.cpp known_answer.cpp metrics.cpp model.cpp model_file.cpp sealed_file.cpp sha256.cpp signature.cpp star_convex.cpp
  starter_models.cpp
  cpu/channel_ops.cpp cpu/convolution.cpp cpu/cpu_backend.cpp cpu/cpu_training.cpp cpu/formula_loops.cpp cpu/gemm.cpp
  cpu/highway_matrices.cpp cpu/lowering.cpp cpu/onednn_matrices.cpp cpu/transforms.cpp cpu/weight_gradient.cpp
  cpu/weight_transforms.cpp import/paper_generator.cpp import/pickle.cpp import/torch_file.cpp
  train/augmentation.cpp train/checkpoint.cpp train/nucleus_sampler.cpp train/stain_sampler.cpp train/trainer.cpp
  train/glomerulus_sampler.cpp train/twins.cpp)
target_link_libraries(model PUBLIC graph ${HIGHWAY_LIBRARY} PRIVATE ${DNNL_LIBRARY} ${OpenMP_CXX_LIBRARIES} ${ZIP_LIBRARY}
  OpenSSL::Crypto)

set(starter ${CMAKE_CURRENT_SOURCE_DIR}/starter)
embeds(starter_models.cpp ${starter}/stain.model ${starter}/nuclei.model ${starter}/glomeruli.model)
set_property(SOURCE starter_models.cpp APPEND PROPERTY COMPILE_DEFINITIONS SCANSTAIN_STARTER_FOLDER="${starter}")

if(SCANSTAIN_SANITISE)  # with these inner loops instrumented, the service's tests would take hours
  set_property(SOURCE cpu/gemm.cpp cpu/transforms.cpp cpu/weight_transforms.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all -O3)
endif()
# Highway includes these again for each instruction set.
set_source_files_properties(cpu/gemm.cpp cpu/transforms.cpp cpu/weight_transforms.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
