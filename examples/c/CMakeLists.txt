cmake_minimum_required(VERSION 3.22)
project(warpsmith_c_example LANGUAGES C)

find_package(warpsmith 0.1 REQUIRED)

add_executable(first_steps first_steps.c)
target_link_libraries(first_steps PRIVATE warpsmith::warpsmith)
