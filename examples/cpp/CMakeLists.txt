cmake_minimum_required(VERSION 3.22)
project(warpsmith_cpp_examples LANGUAGES CXX)

find_package(warpsmith 0.1 REQUIRED)

foreach(name first_steps own_kernel continue_text)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE warpsmith::warpsmith)
endforeach()
