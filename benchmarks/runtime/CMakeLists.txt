warpsmith_benchmark(cached_call warpsmith::warpsmith)

add_library(sweep_door MODULE sweep_door.cpp)
target_link_libraries(sweep_door PRIVATE warpsmith_runtime)
target_link_options(sweep_door PRIVATE LINKER:--exclude-libs,ALL)
