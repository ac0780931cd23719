# find_package(warpsmith) reads this, and gets the target warpsmith::warpsmith. It needs no other package.
include(${CMAKE_CURRENT_LIST_DIR}/warpsmith-targets.cmake)
