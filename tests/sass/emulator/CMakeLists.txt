warpsmith_tests(warpsmith_emulator warpsmith_check warpsmith_cubin warpsmith_corpus warpsmith_dependency::mpfr)

# The planted bugs, with their source lines.
set(bugs ${CMAKE_CURRENT_SOURCE_DIR}/kernels/bugs.cu)
target_compile_definitions(emulator_tests PRIVATE BUGS_SOURCE="${bugs}" BUGS_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
if(EXISTS ${WARPSMITH_CUDA_13}/bin/nvcc)
  add_custom_command(OUTPUT bugs.sm_86.cubin bugs.sm_90.cubin DEPENDS ${bugs} VERBATIM
                     COMMAND ${WARPSMITH_CUDA_13}/bin/nvcc -arch=compute_80 -lineinfo -ptx ${bugs} -o bugs.ptx
                     COMMAND ${WARPSMITH_CUDA_13}/bin/ptxas -arch=sm_86 -lineinfo bugs.ptx -o bugs.sm_86.cubin
                     COMMAND ${WARPSMITH_CUDA_13}/bin/ptxas -arch=sm_90 -lineinfo bugs.ptx -o bugs.sm_90.cubin)
  add_custom_target(bug_cubins DEPENDS bugs.sm_86.cubin bugs.sm_90.cubin)
  add_dependencies(emulator_tests bug_cubins)
endif()
