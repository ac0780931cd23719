warpsmith_tests(warpsmith::warpsmith)
add_subdirectory(gpu)
