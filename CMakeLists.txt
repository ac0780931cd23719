cmake_minimum_required(VERSION 3.22)
project(warpsmith VERSION 0.3.0 LANGUAGES CXX)

option(WARPSMITH_TESTS "Build the tests" OFF)
option(WARPSMITH_BENCHMARKS "Build the benchmarks" OFF)
option(WARPSMITH_WERROR "Treat warnings as errors" OFF)
set(WARPSMITH_TOOLS "${PROJECT_SOURCE_DIR}/build/tools" CACHE PATH
    "The virtual environment that holds scripts/requirements.txt")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)  # The build type is the parent project's to choose.
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Rounding is always written out: g++ would otherwise fuse a product with a sum, even across intrinsics.
add_compile_options(-ffp-contract=off -fno-math-errno -fno-semantic-interposition
                    -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi)
# The layers end up in shared libraries, which need not keep or export what nothing outside them can call.
add_compile_options(-ffunction-sections -fdata-sections -fno-plt $<$<COMPILE_LANGUAGE:CXX>:-fvisibility-inlines-hidden>)
if(WARPSMITH_WERROR)
  add_compile_options(-Werror)
endif()

# Shared libraries that are not in the loader's own folders, as in a conda environment, are used where they lie.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
warpsmith_add_layers(src)
add_subdirectory(python)
if(NOT SKBUILD)  # A wheel has its own list of files.
  include(cmake/install.cmake)
endif()

if(WARPSMITH_TESTS OR WARPSMITH_BENCHMARKS)
  include(cmake/testing.cmake)
  add_subdirectory(tests/support)
endif()
if(WARPSMITH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WARPSMITH_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
