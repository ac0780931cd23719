find_package(GTest REQUIRED)

# NVIDIA's tools, as scripts/requirements.txt installs them. Tests that need a missing one skip.
file(GLOB nvidia_folder CONFIGURE_DEPENDS ${WARPSMITH_TOOLS}/lib/python3*/site-packages/nvidia)
set(WARPSMITH_CUDA_13 ${nvidia_folder}/cu13)
set(WARPSMITH_CUDA_12 ${nvidia_folder}/cuda_nvcc)

# Makes the current folder's *_test.cpp files the program `<folder>_tests`, linked to the given targets.
function(warpsmith_tests)
  get_filename_component(name ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE ${ARGN} warpsmith_test_support GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_tests PRIVATE -O1)  # Compiles in half the time; the work is in the library.
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

# Makes <name>.cpp the program `bench_<name>`, linked to the given targets.
function(warpsmith_benchmark name)
  find_package(benchmark REQUIRED)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE ${ARGN} warpsmith_test_support benchmark::benchmark)
endfunction()
