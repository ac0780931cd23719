warpsmith_layer()
target_link_libraries(warpsmith_io PRIVATE warpsmith_dependency::json)
