add_library(calibration patch_survey.cpp slide_statistics.cpp tissue_gate.cpp)
target_link_libraries(calibration PUBLIC common)
