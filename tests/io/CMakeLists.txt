# test_formats.py has NumPy and the safetensors package write files, and read them again after this has copied them.
add_executable(convert_tensors convert_tensors.cpp)
target_link_libraries(convert_tensors PRIVATE warpsmith_npz)

warpsmith_tests(warpsmith_io)
add_dependencies(io_tests convert_tensors)
