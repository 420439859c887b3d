find_package(TIFF REQUIRED)
find_package(PNG REQUIRED)
find_package(OpenSSL REQUIRED)
find_library(DEFLATE_LIBRARY isal REQUIRED)
find_library(PUGIXML_LIBRARY pugixml REQUIRED)

add_library(io
  cell_lookup.cpp cell_tables.cpp deflate.cpp float_tiff.cpp html.cpp html_page.cpp ome_xml.cpp patch_folder.cpp output_files.cpp pyramid_writer.cpp scratch_plane.cpp slide_choices.cpp
  tiff_file.cpp tiff_slide.cpp tiff_writer.cpp)
target_link_libraries(io PUBLIC common TIFF::TIFF PRIVATE PNG::PNG OpenSSL::Crypto ${DEFLATE_LIBRARY} ${PUGIXML_LIBRARY})

find_package(Boost CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
set(messages ${generated}/scanstain.pb.cc ${generated}/spool.pb.cc)
add_custom_command(OUTPUT ${messages}
  COMMAND protobuf::protoc --cpp_out=${generated} scanstain.proto spool.proto
  COMMAND protobuf::protoc --python_out=${PROJECT_BINARY_DIR} scanstain.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/protocol
  DEPENDS protocol/scanstain.proto protocol/spool.proto)
add_custom_target(messages DEPENDS ${messages})

add_library(scan_io
  ${messages} protocol/channel.cpp protocol/framing.cpp sources/ndtiff_source.cpp sources/scan_source.cpp
  sources/slide_file_source.cpp sources/squid_source.cpp settings_file.cpp spool.cpp text_table.cpp)
add_dependencies(scan_io messages)
target_include_directories(scan_io SYSTEM PUBLIC ${generated})
target_link_libraries(scan_io PUBLIC io protobuf::libprotobuf-lite PRIVATE Boost::headers OpenSSL::SSL ${DEFLATE_LIBRARY})
target_compile_options(scan_io PRIVATE -O1)  # it moves bytes in bulk, and is slow to compile with more
