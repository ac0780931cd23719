warpsmith_layer()

# What this project's own programs link to. cmake/install.cmake gives the same name to others.
add_library(warpsmith_library INTERFACE)
if(PROJECT_IS_TOP_LEVEL)
  add_library(warpsmith::warpsmith ALIAS warpsmith_library)
endif()
target_link_libraries(warpsmith_library INTERFACE warpsmith_runtime warpsmith_io)
target_compile_features(warpsmith_library INTERFACE cxx_std_20)
