warpsmith_layer()
target_link_libraries(warpsmith_cpu PRIVATE warpsmith_dependency::highway)
# Each of these compiles the same headers for another instruction set.
file(GLOB vector_widths CONFIGURE_DEPENDS simd/*.cpp)
set_source_files_properties(${vector_widths} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
