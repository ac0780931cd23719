warpsmith_layer()
# Compile time is what users come for. Vectorising the copies of small structs makes them wait for their own stores.
target_compile_options(warpsmith_codegen PRIVATE -O3 -fno-tree-slp-vectorize)
# In a unity build g++ would spend its allowance for inlining before it came to the passes' small helpers.
target_compile_options(warpsmith_codegen PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)
