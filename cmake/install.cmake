# The library as its users get it: libwarpsmith.so, which holds its layers and static dependencies, and the headers that
# include/warpsmith reaches. It is what `cmake --install` installs, and what a parent project links to.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(public_headers ${PROJECT_BINARY_DIR}/include)
file(GLOB_RECURSE all_headers CONFIGURE_DEPENDS include/*.h src/*.h)
add_custom_command(OUTPUT ${public_headers}.stamp DEPENDS ${all_headers} cmake/public_headers.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DTO=${public_headers}
                           -P ${PROJECT_SOURCE_DIR}/cmake/public_headers.cmake
                   COMMAND ${CMAKE_COMMAND} -E touch ${public_headers}.stamp)
add_custom_target(warpsmith_headers DEPENDS ${public_headers}.stamp)

add_library(warpsmith_shared SHARED)
add_dependencies(warpsmith_shared warpsmith_headers)
set(public_layers capi lm npz alpha extras)
foreach(layer IN LISTS public_layers)
  list(APPEND public_layers ${WARPSMITH_USES_${layer}})
endforeach()
list(REMOVE_DUPLICATES public_layers)
warpsmith_link_whole_layers(warpsmith_shared ${public_layers})
target_include_directories(warpsmith_shared INTERFACE $<BUILD_INTERFACE:${public_headers}>)
target_compile_features(warpsmith_shared INTERFACE cxx_std_20)
# It exports nothing of its dependencies, so they cannot clash with a user's own copies.
warpsmith_export_only(warpsmith_shared ${PROJECT_SOURCE_DIR}/cmake/exports.map)
# Sources keep compiling from one release to the next, but C++ types may grow, so each minor version has its own name.
set_target_properties(warpsmith_shared PROPERTIES OUTPUT_NAME warpsmith EXPORT_NAME warpsmith LINKER_LANGUAGE CXX
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(NOT PROJECT_IS_TOP_LEVEL)
  add_library(warpsmith::warpsmith ALIAS warpsmith_shared)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/warpsmith)
write_basic_package_version_file(warpsmith-config-version.cmake COMPATIBILITY SameMajorVersion)

# The private and the fetched libraries have a folder of their own, where they hide nothing from other programs.
file(RELATIVE_PATH libraries_from_program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET warpsmith APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries_from_program}/warpsmith")
set_property(TARGET warpsmith_shared APPEND PROPERTY INSTALL_RPATH "$ORIGIN/warpsmith")
warpsmith_install_private(${CMAKE_INSTALL_LIBDIR}/warpsmith)
install(TARGETS warpsmith)
install(TARGETS warpsmith_shared EXPORT warpsmith INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${public_headers}/warpsmith TYPE INCLUDE)
install(EXPORT warpsmith NAMESPACE warpsmith:: FILE warpsmith-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/warpsmith-config.cmake ${PROJECT_BINARY_DIR}/warpsmith-config-version.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
