find_package(Boost CONFIG REQUIRED)
find_package(JPEG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF REQUIRED)
foreach(name isal jpegxr jxrglue openjp2 pugixml zstd)
  find_library(${name}_LIBRARY ${name} REQUIRED)
endforeach()
find_path(JXR_INCLUDE_DIR JXRGlue.h PATH_SUFFIXES jxrlib libjxr/glue REQUIRED)
find_path(OPENJPEG_INCLUDE_DIR openjpeg.h PATH_SUFFIXES openjpeg-2.5 openjpeg-2.4 openjpeg-2.3 REQUIRED)

add_library(io
  cell_lookup.cpp cell_tables.cpp colour_slide.cpp float_tiff.cpp html.cpp html_page.cpp label_image.cpp
  ome_xml.cpp outline_files.cpp output_files.cpp
  patch_folder.cpp pixels.cpp pyramid_writer.cpp region_file.cpp scratch_plane.cpp settings_file.cpp slide_choices.cpp
  slide_input.cpp text_table.cpp tiff_writer.cpp
  codecs/codecs.cpp codecs/deep_jpeg.cpp codecs/deflate.cpp codecs/jpeg.cpp codecs/jpeg_2000.cpp codecs/jpeg_xr.cpp
  codecs/lzw.cpp codecs/png.cpp codecs/sheltered.cpp
  readers/czi_segments.cpp readers/czi_slide.cpp readers/grey_scale.cpp readers/imagej.cpp readers/metadata.cpp
  readers/ome_set.cpp readers/ome_tiff.cpp
  readers/picture_file.cpp readers/plane.cpp readers/plane_reader.cpp readers/scene.cpp
  readers/scene_samples.cpp readers/scene_slide.cpp readers/slide_file.cpp readers/tiff_file.cpp readers/tiff_plane.cpp
  readers/tiff_samples.cpp readers/tiff_slide.cpp)
target_include_directories(io SYSTEM PRIVATE ${JXR_INCLUDE_DIR} ${OPENJPEG_INCLUDE_DIR})
set_source_files_properties(codecs/jpeg_xr.cpp PROPERTIES COMPILE_DEFINITIONS "__ANSI__;DISABLE_PERF_MEASUREMENT")
target_link_libraries(io PUBLIC common TIFF::TIFF PRIVATE Boost::headers JPEG::JPEG OpenSSL::Crypto PNG::PNG
  ${isal_LIBRARY} ${jxrglue_LIBRARY} ${jpegxr_LIBRARY} ${openjp2_LIBRARY} ${pugixml_LIBRARY} ${zstd_LIBRARY})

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
  sources/slide_file_source.cpp sources/squid_source.cpp spool.cpp)
add_dependencies(scan_io messages)
target_include_directories(scan_io SYSTEM PUBLIC ${generated})
target_link_libraries(scan_io PUBLIC io protobuf::libprotobuf-lite PRIVATE Boost::headers OpenSSL::SSL ${isal_LIBRARY})
set_source_files_properties(${messages} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(scan_io PRIVATE -O1)  # it moves bytes in bulk, and is slow to compile with more
