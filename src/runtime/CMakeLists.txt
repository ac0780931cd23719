warpsmith_layer()

# What a program links to.
add_library(warpsmith_library INTERFACE)
add_library(warpsmith::warpsmith ALIAS warpsmith_library)
target_link_libraries(warpsmith_library INTERFACE warpsmith_runtime warpsmith_io)
target_compile_features(warpsmith_library INTERFACE cxx_std_20)
