warpsmith_layer()
target_link_libraries(warpsmith_cli PRIVATE warpsmith_dependency::cli11 warpsmith_dependency::json)
target_compile_definitions(warpsmith_cli PRIVATE WARPSMITH_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to compile, and nothing here is hot, so it is compiled once, and for size.
set_target_properties(warpsmith_cli PROPERTIES UNITY_BUILD ON)
target_compile_options(warpsmith_cli PRIVATE -Os)

add_executable(warpsmith main.cpp)
target_link_libraries(warpsmith PRIVATE warpsmith_cli)
add_dependencies(warpsmith warpsmith_exec_libraries)
set_target_properties(warpsmith PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
