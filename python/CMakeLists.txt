# The Python package. In a build folder it is python/warpsmith, with links to the sources: put python/ on PYTHONPATH.

option(WARPSMITH_PYTHON "Build the Python package" OFF)
if(NOT WARPSMITH_PYTHON)
  return()
endif()

if(NOT Python_EXECUTABLE AND EXISTS ${WARPSMITH_TOOLS}/bin/python)
  set(Python_EXECUTABLE ${WARPSMITH_TOOLS}/bin/python)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
nanobind_add_module(warpsmith_python NOMINSIZE NB_SUPPRESS_WARNINGS ${bindings})
# A profile has the same keys in Python as in the command line's JSON.
target_sources(warpsmith_python PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/profile_json.cpp)
target_compile_options(nanobind-static PRIVATE -w)
target_compile_definitions(warpsmith_python PRIVATE WARPSMITH_VERSION="${PROJECT_VERSION}")
# Otherwise nanobind checks for the GIL at each change of a reference count, which is a twentieth of a cached call.
target_compile_definitions(nanobind-static PUBLIC $<$<CONFIG:Release>:NDEBUG>)
target_link_libraries(warpsmith_python PRIVATE warpsmith_lm warpsmith_lazy warpsmith_dependency::json Python::NumPy)
# Our copies of OpenSSL, zstd and the rest must not meet those of another module in the process.
target_link_options(warpsmith_python PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(TARGET warpsmith_python APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(SOURCE bindings/allocation.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

set(package ${CMAKE_CURRENT_BINARY_DIR}/warpsmith)
set_target_properties(warpsmith_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} UNITY_BUILD ON)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/warpsmith warpsmith/*)
list(REMOVE_ITEM sources __pycache__)
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/warpsmith/${source} ${package}/${source} SYMBOLIC)
endforeach()
# `torch.compile` finds its back end in a package's metadata, which only a wheel would otherwise have.
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/warpsmith.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: warpsmith\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\nwarpsmith = warpsmith.torch:backend\n")

# A wheel's command is the program itself, so it starts without an interpreter.
if(SKBUILD)
  install(TARGETS warpsmith_python LIBRARY DESTINATION warpsmith COMPONENT python)
  install(TARGETS warpsmith RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
  # The way from bin/ to the package differs between installations, so each has its own copy of the bundled libraries.
  set_property(TARGET warpsmith_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/lib")
  warpsmith_install_bundled(DESTINATION warpsmith/lib COMPONENT python)
  set_property(TARGET warpsmith APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/warpsmith")
  warpsmith_install_bundled(DESTINATION ${SKBUILD_DATA_DIR}/lib/warpsmith COMPONENT python)
  warpsmith_install_exec_libraries(${SKBUILD_DATA_DIR}/lib/warpsmith COMPONENT python)
endif()
