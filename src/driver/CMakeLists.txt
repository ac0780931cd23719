warpsmith_layer()
target_link_libraries(warpsmith_driver PRIVATE ${CMAKE_DL_LIBS})
