# Compiles each kernels/<topic>.cu once to PTX, and that to <topic>.<target>.abi8.cubin with ptxas 13 and to
# <topic>.<target>.abi7.cubin with ptxas 12.4, which has no Blackwell.
set(WARPSMITH_CORPUS_DIR "$ENV{WARPSMITH_CORPUS_DIR}" CACHE PATH
    "A folder of corpus cubins that another build has made. If empty, this build makes its own.")
set(topics arithmetic control cub elementwise halves memory products warp)
set(folder ${WARPSMITH_CORPUS_DIR})
set(cubins "")

if(NOT folder)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/cubins)
  file(MAKE_DIRECTORY ${folder})
endif()

if(NOT WARPSMITH_CORPUS_DIR AND EXISTS ${WARPSMITH_CUDA_13}/bin/nvcc)
  set(ptxas_abi7 ${WARPSMITH_CUDA_12}/bin/ptxas)
  set(ptxas_abi8 ${WARPSMITH_CUDA_13}/bin/ptxas)
  foreach(topic IN LISTS topics)
    set(source ${CMAKE_CURRENT_SOURCE_DIR}/kernels/${topic}.cu)
    set(ptx ${folder}/${topic}.ptx)
    # The kernels use nothing newer than PTX 8.4, which is the newest version that ptxas 12.4 takes.
    add_custom_command(OUTPUT ${ptx} DEPENDS ${source} kernels/common.cuh VERBATIM
                       COMMAND ${WARPSMITH_CUDA_13}/bin/nvcc -std=c++17 -arch=compute_80 -ptx ${source} -o ${ptx}
                       COMMAND sed -i "s/^\\.version .*/.version 8.4/" ${ptx})
    foreach(target sm_80 sm_86 sm_89 sm_90 sm_100 sm_120)
      foreach(abi abi7 abi8)
        if(abi STREQUAL abi7 AND target MATCHES "^sm_1")
          continue()
        endif()
        set(cubin ${folder}/${topic}.${target}.${abi}.cubin)
        add_custom_command(OUTPUT ${cubin} DEPENDS ${ptx} VERBATIM
                           COMMAND ${ptxas_${abi}} -arch=${target} --suppress-stack-size-warning ${ptx} -o ${cubin})
        list(APPEND cubins ${cubin})
      endforeach()
    endforeach()
  endforeach()
  include(tiles/tiles.cmake)
endif()
add_custom_target(corpus_cubins DEPENDS ${cubins})

file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp)
add_library(warpsmith_corpus STATIC corpus.cpp ${cases})
target_link_libraries(warpsmith_corpus PUBLIC warpsmith_test_support)
target_compile_options(warpsmith_corpus PRIVATE -O0)  # The references are tiny, and many.
target_compile_definitions(warpsmith_corpus PRIVATE CORPUS_FOLDER="${folder}")
set_target_properties(warpsmith_corpus PROPERTIES UNITY_BUILD ON)
add_dependencies(warpsmith_corpus corpus_cubins)

warpsmith_tests(warpsmith_corpus warpsmith_emulator warpsmith_listing)
