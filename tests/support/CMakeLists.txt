file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warpsmith_test_support STATIC ${sources})
target_include_directories(warpsmith_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(warpsmith_test_support PUBLIC warpsmith_core GTest::gtest)
set_source_files_properties(tools.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS
    "CUDA_13=\"${WARPSMITH_CUDA_13}\";CUDA_12=\"${WARPSMITH_CUDA_12}\";SOURCE_ROOT=\"${PROJECT_SOURCE_DIR}\"")
