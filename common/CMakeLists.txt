add_library(common file.cpp polygons.cpp resample.cpp thread_pool.cpp)
target_link_libraries(common PUBLIC Threads::Threads)
