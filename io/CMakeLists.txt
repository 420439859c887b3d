find_package(TIFF REQUIRED)
find_package(PNG REQUIRED)
find_package(OpenSSL REQUIRED)
find_library(DEFLATE_LIBRARY isal REQUIRED)
find_library(PUGIXML_LIBRARY pugixml REQUIRED)

add_library(io
  cell_tables.cpp deflate.cpp html.cpp ome_xml.cpp output_files.cpp pyramid_writer.cpp scratch_plane.cpp slide_choices.cpp
  tiff_file.cpp tiff_slide.cpp tiff_writer.cpp)
target_link_libraries(io PUBLIC common TIFF::TIFF PRIVATE PNG::PNG OpenSSL::Crypto ${DEFLATE_LIBRARY} ${PUGIXML_LIBRARY})
