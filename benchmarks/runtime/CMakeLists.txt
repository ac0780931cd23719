warpsmith_benchmark(compile_latency warpsmith::warpsmith ${CMAKE_DL_LIBS})
target_compile_definitions(bench_compile_latency PRIVATE NVIDIA_LIBRARIES="${WARPSMITH_CUDA_13}/lib")
warpsmith_benchmark(cached_call warpsmith::warpsmith)

add_library(sweep_door MODULE sweep_door.cpp)
target_link_libraries(sweep_door PRIVATE warpsmith_runtime)
target_link_options(sweep_door PRIVATE LINKER:--exclude-libs,ALL)
