add_library(engine_cases support/engine_cases.cpp support/plain_network.cpp support/plain_training.cpp
  support/training_cases.cpp)
target_link_libraries(engine_cases PUBLIC graph)

add_executable(gpu-check cuda/gpu_check.cpp)
target_link_libraries(gpu-check PRIVATE engine_cases gpu benchmark)

option(Boost_USE_STATIC_LIBS "Link Boost in, so that gpu-check needs only the C library" ON)
find_package(Boost CONFIG REQUIRED COMPONENTS context)
add_library(emulator emulator/block_runner.cpp emulator/emulated_device.cpp)
target_link_libraries(emulator PUBLIC gpu_host PRIVATE Boost::context)
target_compile_definitions(emulator PUBLIC SCANSTAIN_WITH_EMULATOR)
target_link_libraries(gpu-check PRIVATE emulator)

include(cuda/plant_faults.cmake)
add_library(fuzzed_parsers fuzz/parsers.cpp)
target_link_libraries(fuzzed_parsers PUBLIC service engine_cases)
target_compile_options(fuzzed_parsers PRIVATE -O1)
if(SCANSTAIN_SANITISE MATCHES fuzzer)
  add_executable(fuzzer fuzz/fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE fuzzed_parsers -fsanitize=fuzzer)
  add_executable(file-fuzzer fuzz/file_fuzzer.cpp)
  target_link_libraries(file-fuzzer PRIVATE io -fsanitize=fuzzer)
endif()

add_executable(unit-tests
  calibration/scan_calibration_test.cpp firmware-host/mosaic_test.cpp firmware-host/service_test.cpp
  calibration/frame_quality_test.cpp firmware-host/console_test.cpp firmware-host/health_test.cpp
  calibration/statistics_test.cpp common/common_test.cpp cuda/emulated_kernels_test.cpp
  cuda/emulated_training_test.cpp cuda/fragment_layout_test.cpp cuda/planted_faults_test.cpp firmware-host/pipeline_test.cpp
  io/plane_reader_test.cpp io/reading_test.cpp io/writing_test.cpp
  model/calibration_test.cpp model/cpu_backend_test.cpp model/graph_test.cpp model/import_test.cpp model/metrics_test.cpp
  model/model_file_test.cpp model/star_convex_test.cpp model/trainer_test.cpp model/training_test.cpp
  sections/matching_test.cpp sections/shapes_test.cpp)
target_link_libraries(unit-tests PRIVATE tools fuzzed_parsers emulator)
target_include_directories(unit-tests SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_definitions(unit-tests PRIVATE SCANSTAIN_REFERENCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/reference")
target_compile_options(unit-tests PRIVATE -O1)

find_package(Catch2 REQUIRED)
if(Catch2_VERSION VERSION_LESS 3)
  add_library(catch_main OBJECT support/catch_main.cpp)
  target_compile_options(catch_main PRIVATE -O0)
  target_link_libraries(unit-tests PRIVATE catch_main)
else()
  target_link_libraries(unit-tests PRIVATE Catch2::Catch2WithMain)
endif()

find_package(CUDAToolkit QUIET)
find_path(CUTE_INCLUDE_DIR cute/tensor.hpp)
if(CUTE_INCLUDE_DIR AND CUDAToolkit_FOUND)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl_dirs)
  set(cute_options ${CUTE_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS} ${cccl_dirs})
  list(TRANSFORM cute_options PREPEND -isystem)
  set_source_files_properties(cuda/fragment_layout_test.cpp PROPERTIES
    COMPILE_OPTIONS "${cute_options};-DSCANSTAIN_WITH_CUTE")
endif()

foreach(tag references emulator emulated-training training pipeline service model io calibration common sections bfloat16 cute gpu)
  add_test(NAME ${tag} COMMAND unit-tests [${tag}])
endforeach()
set_tests_properties(bfloat16 cute gpu PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED: ")

add_library(kill_at_step MODULE support/kill_at_step.cpp)
target_link_libraries(kill_at_step PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(kill_at_step PRIVATE -fno-sanitize=all)

set(SCANSTAIN_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with pytest, protobuf, tifffile, shapely and lxml")
set(pytest ${SCANSTAIN_PYTHON} -B -m pytest -q -rs -p no:cacheprovider)
add_test(NAME command-line COMMAND ${pytest} test_inputs.py test_outputs.py test_quality.py test_real_files.py)
add_test(NAME archives COMMAND ${pytest} test_archive.py test_regions.py)
add_test(NAME sections-commands COMMAND ${pytest} test_sections.py test_section_analysis.py)
add_test(NAME service-scans COMMAND ${pytest} test_scans.py test_access.py)
add_test(NAME service-disk COMMAND ${pytest} test_durability.py test_watching.py)
add_test(NAME service-console COMMAND ${pytest} test_console.py test_page.py test_configuration.py)
add_test(NAME service-flash COMMAND ${pytest} test_flash.py)
add_test(NAME installation COMMAND ${pytest} test_installation.py)
add_test(NAME retraining COMMAND ${pytest} test_training.py test_evaluation.py test_import.py)
add_test(NAME ranks COMMAND ${pytest} test_ranks.py)
# These need packages that only PyPI has. Without them they are skipped.
set(SCANSTAIN_PYPI_PYTHON ${SCANSTAIN_PYTHON} CACHE FILEPATH "A Python with the packages in .ci/requirements.txt")
list(TRANSFORM pytest REPLACE "^${SCANSTAIN_PYTHON}$" ${SCANSTAIN_PYPI_PYTHON})
add_test(NAME formats COMMAND ${pytest} test_formats.py test_czi.py test_damaged_files.py test_deconvolution.py)
add_test(NAME workflow COMMAND ${pytest} test_workflow.py)
set_tests_properties(formats ranks workflow PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
set_tests_properties(archives command-line formats installation retraining ranks sections-commands workflow
  service-console service-disk service-flash service-scans PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tools ENVIRONMENT SCANSTAIN=$<TARGET_FILE:scanstain> LABELS python)
