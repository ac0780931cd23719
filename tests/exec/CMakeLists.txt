# Builds programs/ as a user would, with nvcc and NVIDIA's own runtime. test_exec.py runs them.
if(NOT EXISTS ${WARPSMITH_CUDA_13}/bin/nvcc)
  return()
endif()

# The runtime's wheel has no libcudart.so for `-cudart shared` to find.
set(folder ${CMAKE_CURRENT_BINARY_DIR})
file(MAKE_DIRECTORY ${folder}/lib)
file(CREATE_LINK ${WARPSMITH_CUDA_13}/lib/libcudart.so.13 ${folder}/lib/libcudart.so SYMBOLIC)

file(GLOB headers CONFIGURE_DEPENDS programs/*.cuh)
set(programs "")
function(cuda_program name source)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/${source}.cu)
  add_custom_command(OUTPUT ${folder}/${name} DEPENDS ${source} ${headers} VERBATIM
                     COMMAND ${WARPSMITH_CUDA_13}/bin/nvcc -std=c++20 -w -L${folder}/lib -L${WARPSMITH_CUDA_13}/lib
                             ${ARGN} ${source} -o ${folder}/${name})
  set(programs ${programs} ${folder}/${name} PARENT_SCOPE)
endfunction()

set(ampere -gencode arch=compute_86,code=sm_86)
set(hopper -gencode arch=compute_90,code=sm_90)
set(older -gencode arch=compute_80,code=sm_86)
set(driver -L${PROJECT_BINARY_DIR}/cuda/stubs -lcuda)
set(cutlass -DNDEBUG --expt-relaxed-constexpr -I${nvidia_folder}/../cutlass_library/source/include)
set(rpath -Xlinker --disable-new-dtags,-rpath,${WARPSMITH_CUDA_13}/lib)

cuda_program(calls calls -cudart shared ${older} ${hopper} ${driver})
cuda_program(calls_per_thread calls -cudart shared ${older} ${driver} ${rpath} --default-stream per-thread)
cuda_program(mistakes mistakes -cudart shared ${ampere} -g -lineinfo)
cuda_program(libplugin.so plugin -cudart shared -gencode arch=compute_80,code=sm_80 ${hopper} -shared -Xcompiler -fPIC)
cuda_program(plugin.fatbin plugin -fatbin ${ampere} ${hopper})
cuda_program(static_runtime plugin ${ampere})
cuda_program(only_ptx plugin -cudart shared -gencode arch=compute_86,code=compute_86)
cuda_program(thrust thrust -cudart shared ${ampere} ${hopper})
cuda_program(cub cub -cudart shared ${ampere} ${hopper})
cuda_program(cutlass_ampere cutlass_ampere -cudart shared ${cutlass} ${older} -gencode arch=compute_80,code=sm_90)
cuda_program(cutlass_hopper cutlass_hopper -cudart shared ${cutlass} -gencode arch=compute_90a,code=sm_90a)

add_custom_target(exec_programs ALL DEPENDS ${programs})
add_dependencies(exec_programs warpsmith_cuda_stub)
