warpsmith_layer()
target_link_libraries(warpsmith_io PRIVATE warpsmith_dependency::json warpsmith_dependency::zlib ${CMAKE_DL_LIBS})
