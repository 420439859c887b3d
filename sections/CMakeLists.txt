find_package(Boost CONFIG REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)

add_library(sections
  analysis.cpp analysis_pictures.cpp analysis_report.cpp analysis_tables.cpp assignment.cpp blobs.cpp chains.cpp
  distance_map.cpp features.cpp local_matching.cpp match_score.cpp neighbourhood.cpp overview.cpp paper_matching.cpp
  point_index.cpp ranking.cpp reduced_slide.cpp registration.cpp rotation_search.cpp section.cpp structure.cpp
  structure_file.cpp synthetic_matching.cpp unmixing.cpp)
target_link_libraries(sections PUBLIC io PRIVATE Boost::headers Eigen3::Eigen)
