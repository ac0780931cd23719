if(TARGET warpsmith_corpus)
  warpsmith_benchmark(emulator warpsmith_emulator warpsmith_cubin warpsmith_corpus)
endif()
