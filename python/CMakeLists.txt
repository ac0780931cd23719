# The Python package. In a build folder it is python/warpsmith, with links to the sources: put python/ on PYTHONPATH.

option(WARPSMITH_PYTHON "Build the Python package" OFF)
if(NOT WARPSMITH_PYTHON)
  return()
endif()

if(NOT Python_EXECUTABLE AND EXISTS ${WARPSMITH_TOOLS}/bin/python)
  set(Python_EXECUTABLE ${WARPSMITH_TOOLS}/bin/python)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT} NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB bindings CONFIGURE_DEPENDS bindings/*.cpp)
# STABLE_ABI takes effect only if the wheel asks for it, as scripts/wheel does with `wheel.py-api`.
nanobind_add_module(warpsmith_python STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS ${bindings})
get_target_property(nanobind warpsmith_python LINK_LIBRARIES)
list(FILTER nanobind INCLUDE REGEX "^nanobind")
target_compile_options(${nanobind} PRIVATE -w)
# A profile has the same keys in Python as in the command line's JSON.
target_sources(warpsmith_python PRIVATE ../src/cli/profile_json.cpp ../src/private/allocation.cpp)
set_property(SOURCE ../src/private/allocation.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(warpsmith_python PRIVATE WARPSMITH_VERSION="${PROJECT_VERSION}")
# Otherwise nanobind checks for the GIL at each change of a reference count, which is a twentieth of a cached call.
target_compile_definitions(${nanobind} PUBLIC $<$<CONFIG:Release>:NDEBUG>)
target_link_libraries(warpsmith_python PRIVATE warpsmith_private warpsmith_dependency::json Python::NumPy)
warpsmith_export_only(warpsmith_python ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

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

# In a wheel the command lies beside the private library, and _warpsmith_command.py starts it.
if(SKBUILD)
  set_property(TARGET warpsmith_python APPEND PROPERTY INSTALL_RPATH "$ORIGIN/lib")
  set_property(TARGET warpsmith APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
  install(TARGETS warpsmith_python LIBRARY DESTINATION warpsmith COMPONENT python)
  install(TARGETS warpsmith RUNTIME DESTINATION warpsmith/lib COMPONENT python)
  install(FILES _warpsmith_command.py DESTINATION . COMPONENT python)
  warpsmith_install_private(warpsmith/lib COMPONENT python)
endif()
