# What `warpsmith exec` preloads: one library with the runtime's and the driver's functions, whose soname is the
# driver's, and a small one with the soname and symbol version of each release of the runtime.
set(folder ${PROJECT_BINARY_DIR}/cuda)

# A function for each of CUDA's names, which ends the run. They are weak, so those that we define take their places.
foreach(api runtime driver)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${api}_names.txt)
  file(STRINGS ${api}_names.txt rows REGEX "^[^#]")
  string(REGEX MATCHALL "[A-Za-z0-9_]+" names "${rows}")
  list(TRANSFORM names REPLACE ".+" "[[gnu::weak]] void \\0() { warpsmith_lack(\"\\0\")@end@ }")
  list(JOIN names "\n" functions)
  string(REPLACE "@end@" ";" functions "${functions}")
  set(lacking_${api} ${CMAKE_CURRENT_BINARY_DIR}/${api}_generated.cpp)
  file(CONFIGURE OUTPUT ${lacking_${api}} CONTENT "extern \"C\" {\nvoid warpsmith_lack(const char*);\n@functions@\n}\n")
  set_source_files_properties(${lacking_${api}} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cpp calls/*.cpp)
add_library(warpsmith_cudart MODULE ${sources} ${lacking_runtime} ${lacking_driver})
target_compile_options(warpsmith_cudart PRIVATE -Os)  # Nothing here is hot.
target_link_libraries(warpsmith_cudart PRIVATE warpsmith_private warpsmith_no_destructors)
target_link_options(warpsmith_cudart PRIVATE LINKER:-soname,libcuda.so.1 LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
warpsmith_export_only(warpsmith_cudart ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(warpsmith_cudart PROPERTIES OUTPUT_NAME warpsmith-cuda LIBRARY_OUTPUT_DIRECTORY ${folder}
                      INSTALL_RPATH "$ORIGIN/..")
set(libraries warpsmith_cudart)

foreach(release 12 13)
  set(library warpsmith_cudart_${release})
  set(versions ${CMAKE_CURRENT_BINARY_DIR}/${release}.map)
  file(CONFIGURE OUTPUT ${versions} CONTENT "libcudart.so.@release@ { global: cuda*; local: *; };\n")
  add_library(${library} MODULE release/release.cpp)
  add_dependencies(${library} warpsmith_cudart)
  target_compile_definitions(${library} PRIVATE WARPSMITH_CUDA_RELEASE=${release})
  target_link_libraries(${library} PRIVATE $<TARGET_FILE:warpsmith_cudart>)
  target_link_options(${library} PRIVATE LINKER:-soname,libcudart.so.${release} LINKER:--version-script=${versions})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME warpsmith-cudart${release} LIBRARY_OUTPUT_DIRECTORY ${folder}
                        SKIP_BUILD_RPATH ON)
  list(APPEND libraries ${library})
endforeach()

# For linking with -lcuda on a machine that has neither a driver nor the toolkit's own stub.
add_library(warpsmith_cuda_stub MODULE ${lacking_driver} release/stub.cpp)
target_link_options(warpsmith_cuda_stub PRIVATE LINKER:-soname,libcuda.so.1)
set_target_properties(warpsmith_cuda_stub PROPERTIES OUTPUT_NAME cuda LIBRARY_OUTPUT_DIRECTORY ${folder}/stubs)

add_custom_target(warpsmith_exec_libraries DEPENDS ${libraries} warpsmith_cuda_stub)
