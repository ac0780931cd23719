warpsmith_layer()
target_link_libraries(warpsmith_cpu PRIVATE $<TARGET_NAME_IF_EXISTS:warpsmith_dependency::xbyak>)
# Xbyak's macros should reach no other file.
set_source_files_properties(jit/emit.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Compiles the innermost loops for a VectorWidth, which Highway calls `highway_target`. Any further arguments are options.
function(warpsmith_vector_width width highway_target)
  file(GLOB sources CONFIGURE_DEPENDS simd/table/*.cpp)
  string(TOLOWER warpsmith_${width} library)
  add_library(${library} OBJECT ${sources})
  set_target_properties(${library} PROPERTIES UNITY_BUILD OFF)
  target_compile_definitions(${library} PRIVATE WARPSMITH_WIDTH=k${width}
                             "HWY_BASELINE_TARGETS=(${highway_target}|HWY_SCALAR)")
  target_compile_options(${library} PRIVATE ${ARGN})
  target_link_libraries(${library} PRIVATE warpsmith_numeric warpsmith_dependency::highway)
  target_sources(warpsmith_cpu PRIVATE $<TARGET_OBJECTS:${library}>)
endfunction()

warpsmith_vector_width(Portable HWY_SCALAR)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  warpsmith_vector_width(Avx2 HWY_AVX2)
  warpsmith_vector_width(Avx512 HWY_AVX3)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # GCC's scheduling before register allocation makes a product's register tile spill.
  warpsmith_vector_width(Neon HWY_NEON $<$<CXX_COMPILER_ID:GNU>:-fno-schedule-insns>)
endif()
