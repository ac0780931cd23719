warpsmith_layer()
target_compile_definitions(warpsmith_capi PRIVATE WARPSMITH_VERSION="${PROJECT_VERSION}")
