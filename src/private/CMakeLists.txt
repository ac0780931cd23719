# The layers as one shared library, which the command, the Python module and the libraries of `exec` all link to. Its
# interface is not stable, so its name has the version. Other projects link to libwarpsmith.so; see cmake/install.cmake.
#
# Each binary has its own copy of what a header defines, so a variable that they must share is defined in a source file.
add_library(warpsmith_private SHARED allocation.cpp location.cpp)
target_include_directories(warpsmith_private PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(warpsmith_private PUBLIC warpsmith_dependency::fmt Threads::Threads ${CMAKE_DL_LIBS})
warpsmith_link_whole_layers(warpsmith_private ${WARPSMITH_USES_private})
warpsmith_export_only(warpsmith_private ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(warpsmith_private PROPERTIES OUTPUT_NAME warpsmith-private-${PROJECT_VERSION} UNITY_BUILD OFF
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH "$ORIGIN")

add_library(warpsmith_no_destructors INTERFACE)
target_sources(warpsmith_no_destructors INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/no_destructors.cpp)
target_link_options(warpsmith_no_destructors INTERFACE LINKER:--wrap=__cxa_atexit)
target_link_libraries(warpsmith_private PRIVATE warpsmith_no_destructors)
