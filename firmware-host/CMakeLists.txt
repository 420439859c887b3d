add_library(pipeline
  backend_choice.cpp census.cpp file_jobs.cpp network_runner.cpp normalised_image.cpp nucleus_set.cpp report.cpp report_pictures.cpp
  slide_analysis.cpp slide_job.cpp summary.cpp virtual_stain.cpp working_image.cpp)
target_link_libraries(pipeline PUBLIC model gpu io calibration)
