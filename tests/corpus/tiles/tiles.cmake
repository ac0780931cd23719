# Compiles each Triton case to tiles/<case>.<target>.cubin, and CUTLASS's product to a cubin and a library.
set(tiles ${folder}/tiles)
file(MAKE_DIRECTORY ${tiles})

file(GLOB_RECURSE triton_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.py)
foreach(target sm_86 sm_90a sm_100a sm_120a)
  add_custom_command(OUTPUT ${tiles}/${target}.stamp DEPENDS ${triton_sources} VERBATIM
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
                     COMMAND ${WARPSMITH_TOOLS}/bin/python -B -m tiles.store ${tiles} ${target}
                     COMMAND ${CMAKE_COMMAND} -E touch ${tiles}/${target}.stamp)
  list(APPEND cubins ${tiles}/${target}.stamp)
endforeach()

# With assertions on, ptxas would run CUTLASS's products one at a time.
set(source ${CMAKE_CURRENT_LIST_DIR}/cutlass_product.cu)
add_custom_command(OUTPUT ${tiles}/cutlass_product.sm_90a.cubin ${tiles}/cutlass_product.so DEPENDS ${source} VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E make_directory ${tiles}/steps
                   COMMAND ${WARPSMITH_CUDA_13}/bin/nvcc -std=c++17 -gencode arch=compute_90a,code=sm_90a -DNDEBUG
                           --expt-relaxed-constexpr -I${nvidia_folder}/../cutlass_library/source/include
                           -shared -Xcompiler -fPIC -L${WARPSMITH_CUDA_13}/lib --keep --keep-dir ${tiles}/steps
                           ${source} -o ${tiles}/cutlass_product.so
                   COMMAND ${CMAKE_COMMAND} -E rename ${tiles}/steps/cutlass_product.cubin
                           ${tiles}/cutlass_product.sm_90a.cubin
                   COMMAND ${CMAKE_COMMAND} -E rm -r ${tiles}/steps)
list(APPEND cubins ${tiles}/cutlass_product.sm_90a.cubin)
