# It is apart from io, so that neither Python nor a program under `exec` has to load libzip.
warpsmith_layer()
target_link_libraries(warpsmith_npz PRIVATE warpsmith_dependency::zip)
