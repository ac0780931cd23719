warpsmith_benchmark(compile_latency warpsmith::warpsmith ${CMAKE_DL_LIBS})
target_compile_definitions(bench_compile_latency PRIVATE NVJITLINK="${WARPSMITH_CUDA_13}/lib/libnvJitLink.so.13")
warpsmith_benchmark(cached_call warpsmith::warpsmith)
