warpsmith_layer()

# A GPU's verdict holds only for the code that was proved, so its key has a hash of the sources that make that code.
set(folders numeric ops samples kernels sass/isa sass/codegen sass/cubin runtime/proof)
list(TRANSFORM folders REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*")
file(GLOB_RECURSE generator CONFIGURE_DEPENDS ${folders})
set(embed ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
add_custom_command(OUTPUT generator_hash_generated.cpp DEPENDS ${generator} ${embed} VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DHASH_OF=${generator}" -DNAMESPACE=warpsmith::runtime
                           -DFUNCTION=generator_hash -DTO=generator_hash_generated.cpp -P ${embed})
target_sources(warpsmith_runtime PRIVATE generator_hash_generated.cpp)
set_source_files_properties(generator_hash_generated.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# What this project's own programs link to. cmake/install.cmake gives the same name to others.
add_library(warpsmith_library INTERFACE)
if(PROJECT_IS_TOP_LEVEL)
  add_library(warpsmith::warpsmith ALIAS warpsmith_library)
endif()
target_link_libraries(warpsmith_library INTERFACE warpsmith_runtime warpsmith_npz)
target_compile_features(warpsmith_library INTERFACE cxx_std_20)
