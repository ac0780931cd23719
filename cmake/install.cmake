# The library as its users get it: libwarpsmith.so, which holds its layers and static dependencies, and the headers that
# include/warpsmith reaches. It is what `cmake --install` installs, and what a parent project links to.

include(CMakePackageConfigHelpers)

set(public_headers ${PROJECT_BINARY_DIR}/include)
file(GLOB_RECURSE all_headers CONFIGURE_DEPENDS include/*.h src/*.h)
add_custom_command(OUTPUT ${public_headers}.stamp DEPENDS ${all_headers} cmake/public_headers.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DTO=${public_headers}
                           -P ${PROJECT_SOURCE_DIR}/cmake/public_headers.cmake
                   COMMAND ${CMAKE_COMMAND} -E touch ${public_headers}.stamp)
add_custom_target(warpsmith_headers DEPENDS ${public_headers}.stamp)

add_library(warpsmith_shared SHARED)
add_dependencies(warpsmith_shared warpsmith_headers)
foreach(layer IN LISTS WARPSMITH_LAYERS)
  get_filename_component(name ${layer} NAME)
  if(NOT name MATCHES "^(cli|workloads|lazy|device|cudart)$")  # Only the command line and Python use these.
    target_sources(warpsmith_shared PRIVATE $<TARGET_OBJECTS:warpsmith_${name}>)
    target_link_libraries(warpsmith_shared PRIVATE warpsmith_${name})
  endif()
endforeach()
target_include_directories(warpsmith_shared INTERFACE $<BUILD_INTERFACE:${public_headers}>)
target_compile_features(warpsmith_shared INTERFACE cxx_std_20)
# It exports nothing of its dependencies, so they cannot clash with a user's own copies. It is never unloaded, because
# the pool's threads run its code.
target_link_options(warpsmith_shared PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map
                    LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
# Sources keep compiling from one release to the next, but C++ types may grow, so each minor version has its own name.
set_target_properties(warpsmith_shared PROPERTIES OUTPUT_NAME warpsmith EXPORT_NAME warpsmith LINKER_LANGUAGE CXX
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
                      LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)

if(NOT PROJECT_IS_TOP_LEVEL)
  add_library(warpsmith::warpsmith ALIAS warpsmith_shared)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/warpsmith)
write_basic_package_version_file(warpsmith-config-version.cmake COMPATIBILITY SameMajorVersion)

# The bundled libraries have a folder of their own, where they cannot hide the system's copies from other programs.
set_property(TARGET warpsmith APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${libraries_from_program}/warpsmith")
set_property(TARGET warpsmith_shared APPEND PROPERTY INSTALL_RPATH "$ORIGIN/warpsmith")
warpsmith_install_bundled(DESTINATION ${CMAKE_INSTALL_LIBDIR}/warpsmith)
install(TARGETS warpsmith)
warpsmith_install_exec_libraries(${CMAKE_INSTALL_LIBDIR}/warpsmith)
install(TARGETS warpsmith_shared EXPORT warpsmith INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${public_headers}/warpsmith TYPE INCLUDE)
install(EXPORT warpsmith NAMESPACE warpsmith:: FILE warpsmith-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/warpsmith-config.cmake ${PROJECT_BINARY_DIR}/warpsmith-config-version.cmake
        DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
