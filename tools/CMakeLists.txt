add_library(inference_benchmark inference_benchmark.cpp)
target_link_libraries(inference_benchmark PUBLIC graph)
if(SCANSTAIN_GPU_CHECK_ONLY)
  return()
endif()

add_library(tools
  replay/replay.cpp replay/scan_client.cpp replay/simulated_scanner.cpp synthetic_slide.cpp
  training/nucleus_training.cpp training/stain_training.cpp training/training_job.cpp)
target_link_libraries(tools PUBLIC service inference_benchmark)

add_executable(scanstain
  cli/bench_command.cpp cli/calibrate_command.cpp cli/replay_command.cpp cli/serve_command.cpp
  cli/console_progress.cpp cli/info_command.cpp cli/main.cpp cli/model_command.cpp
  cli/segment_command.cpp cli/shared_options.cpp cli/stain_command.cpp cli/synth_command.cpp cli/train_command.cpp)
target_link_libraries(scanstain PRIVATE tools)
# Parsing arguments needs no optimisation, and CLI11 is slow to compile with it.
target_compile_options(scanstain PRIVATE -Og)
target_precompile_headers(scanstain PRIVATE <CLI/CLI.hpp>)
install(TARGETS scanstain)
install(FILES client/scanstain_client.py DESTINATION share/scanstain)
