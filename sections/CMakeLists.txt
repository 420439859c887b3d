find_package(Eigen3 REQUIRED NO_MODULE)

add_library(sections
  assignment.cpp local_matching.cpp match_score.cpp overview.cpp paper_matching.cpp point_index.cpp registration.cpp
  rotation_search.cpp synthetic_matching.cpp)
target_link_libraries(sections PUBLIC io PRIVATE Eigen3::Eigen)
