warpsmith_layer()

# With its generic tuning, GCC copies a row of lanes 16 bytes at a time even in the AVX2 handlers, which stalls the wider
# loads that follow. The code still runs on any x86-64.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  target_compile_options(warpsmith_emulator PRIVATE -mtune=icelake-server)
endif()
