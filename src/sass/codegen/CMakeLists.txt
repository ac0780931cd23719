warpsmith_layer()
target_compile_options(warpsmith_codegen PRIVATE -O3)  # Compile time is what users come for.
