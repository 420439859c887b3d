add_library(pipeline
  backend_choice.cpp census.cpp file_jobs.cpp mosaic.cpp network_runner.cpp normalised_image.cpp nucleus_set.cpp
  report.cpp report_pictures.cpp result_writer.cpp
  slide_analysis.cpp slide_job.cpp summary.cpp virtual_stain.cpp working_image.cpp)
target_link_libraries(pipeline PUBLIC model gpu io calibration)

add_library(service
  service/admission.cpp service/broadcast.cpp service/conversation.cpp service/data_folder.cpp
  service/folder_watcher.cpp service/inbox.cpp service/live_view.cpp service/previewer.cpp service/scan_canvas.cpp
  service/scan_course.cpp service/scan_job.cpp service/scan_review.cpp service/server.cpp service/service.cpp)
target_link_libraries(service PUBLIC pipeline scan_io)
target_compile_options(service PRIVATE -O1)  # the pixels are handled elsewhere
target_precompile_headers(service PRIVATE <filesystem> <functional> <map> <mutex> <sstream> <scanstain.pb.h>)
