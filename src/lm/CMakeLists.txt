warpsmith_layer()
target_link_libraries(warpsmith_lm PRIVATE warpsmith_dependency::json)
