warpsmith_layer()
target_link_libraries(warpsmith_cubin PRIVATE warpsmith_dependency::lz4 warpsmith_dependency::zstd)
