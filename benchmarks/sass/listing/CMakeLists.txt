if(TARGET warpsmith_corpus)
  warpsmith_benchmark(listing warpsmith_listing warpsmith_corpus)
endif()
