# A test that calls use_fake_cuda() links warpsmith_fake_cuda. Other programs find the library by LD_LIBRARY_PATH.
add_library(warpsmith_fake_cuda INTERFACE)
target_compile_definitions(warpsmith_fake_cuda INTERFACE FAKE_CUDA_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(warpsmith_fake_cuda INTERFACE warpsmith_test_support ${CMAKE_DL_LIBS})

# It is written against NVIDIA's own cuda.h, so that it shares no mistake with our declarations.
if(EXISTS ${WARPSMITH_CUDA_13}/include/cuda.h)
  add_library(fake_cuda SHARED entry_points.cpp fake_compiler.cpp fake_gpu.cpp graph_entry_points.cpp)
  target_compile_definitions(fake_cuda PRIVATE FAKE_CUDA_PTXAS="${WARPSMITH_CUDA_13}/bin/ptxas")
  target_include_directories(fake_cuda SYSTEM PRIVATE ${WARPSMITH_CUDA_13}/include)
  target_include_directories(fake_cuda PRIVATE ..)
  target_link_libraries(fake_cuda PRIVATE warpsmith_device)
  target_link_options(fake_cuda PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
  add_dependencies(warpsmith_fake_cuda fake_cuda)
endif()
