add_library(pipeline
  backend_choice.cpp census.cpp file_jobs.cpp mosaic.cpp network_runner.cpp normalised_image.cpp nucleus_set.cpp
  region_census.cpp report.cpp report_pictures.cpp result_writer.cpp
  pictures/atlas.cpp pictures/cell_map.cpp pictures/slide_picture.cpp pictures/stored_picture.cpp
  slide_analysis.cpp slide_job.cpp slide_quality.cpp summary.cpp virtual_stain.cpp working_image.cpp)
target_link_libraries(pipeline PUBLIC model gpu io calibration)

add_library(service
  console/access.cpp console/assets.cpp console/console.cpp console/http.cpp console/slide_pages.cpp
  health/device.cpp health/overview.cpp health/pace.cpp health/supervisor.cpp health/warnings.cpp
  service/admission.cpp service/broadcast.cpp service/conversation.cpp service/data_folder.cpp service/disk_budget.cpp
  service/folder_watcher.cpp service/greeter.cpp service/inbox.cpp service/link_server.cpp service/live_picture.cpp
  service/live_view.cpp service/previewer.cpp
  service/scan_canvas.cpp service/scan_course.cpp service/scan_job.cpp service/scan_review.cpp service/server.cpp
  service/service.cpp slots/engine.cpp slots/model_slots.cpp slots/model_store.cpp)
target_link_libraries(service PUBLIC pipeline scan_io)
target_compile_options(service PRIVATE -O1)  # the pixels are handled elsewhere

find_path(LEAFLET_FOLDER leaflet.min.js PATHS /usr/share/javascript/leaflet NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(GLOB page ${CMAKE_CURRENT_SOURCE_DIR}/console/page/*)
embeds(console/assets.cpp ${page} ${LEAFLET_FOLDER}/leaflet.min.js ${LEAFLET_FOLDER}/leaflet.css)
set_property(SOURCE console/assets.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  SCANSTAIN_PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/console/page" SCANSTAIN_LEAFLET_FOLDER="${LEAFLET_FOLDER}")
