find_package(Eigen3 REQUIRED NO_MODULE)

add_library(calibration
  frame_quality.cpp levels.cpp patch_survey.cpp scan_calibration.cpp scanner_profile.cpp seam.cpp shading.cpp shading_fit.cpp
  slide_statistics.cpp stage_geometry.cpp tile_quality.cpp tissue_gate.cpp)
target_link_libraries(calibration PUBLIC common PRIVATE Eigen3::Eigen)
