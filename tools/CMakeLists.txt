add_library(benchmark benchmark.cpp)
target_link_libraries(benchmark PUBLIC graph)

add_library(tools
  archive/archive_job.cpp archive/cohort.cpp archive/slide_list.cpp bare_network.cpp remote/service_link.cpp
  replay/replay.cpp replay/scan_client.cpp replay/simulated_scanner.cpp synthetic_slide.cpp
  training/calibration_fit.cpp training/evaluation.cpp training/evaluation_report.cpp training/nucleus_training.cpp training/patch_set.cpp
  training/ranks.cpp training/slide_set.cpp training/split.cpp training/stain_training.cpp training/stained_set.cpp
  training/training_job.cpp training/training_run.cpp training/glomerulus_training.cpp
  sections/glomerulus_finder.cpp sections/sections_job.cpp)
find_package(Eigen3 REQUIRED NO_MODULE)
target_link_libraries(tools PUBLIC service sections benchmark PRIVATE Eigen3::Eigen)

set(MPI_CXX_SKIP_MPICXX ON)
if(SCANSTAIN_MPI)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND)
  message(STATUS "Training under mpirun: ${MPI_CXX_LIBRARIES}")
  target_link_libraries(tools PRIVATE MPI::MPI_CXX)
  set_source_files_properties(training/ranks.cpp PROPERTIES COMPILE_DEFINITIONS SCANSTAIN_WITH_MPI)
else()
  message(STATUS "Training under mpirun: no (it needs an MPI library)")
endif()

add_executable(scanstain
  cli/bench_command.cpp cli/calibrate_command.cpp cli/replay_command.cpp cli/serve_command.cpp
  cli/cohort_command.cpp cli/convert_command.cpp cli/analyse_command.cpp cli/sections_command.cpp
  cli/flash_command.cpp cli/service_options.cpp cli/signing_commands.cpp cli/status_command.cpp
  cli/console_progress.cpp cli/evaluate_command.cpp cli/info_command.cpp cli/main.cpp cli/model_command.cpp
  cli/segment_command.cpp cli/shared_options.cpp cli/stain_command.cpp cli/synth_command.cpp cli/train_command.cpp)
target_link_libraries(scanstain PRIVATE tools)
# Parsing arguments needs no optimisation, and CLI11 is slow to compile with it.
target_compile_options(scanstain PRIVATE -Og)
