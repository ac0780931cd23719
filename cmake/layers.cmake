# Each folder under src/ is one static library. layers.txt says which others it may use.

file(STRINGS ${PROJECT_SOURCE_DIR}/src/layers.txt layer_rows REGEX "^[a-z]")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/layers.txt)
set(WARPSMITH_LAYERS "")
foreach(row IN LISTS layer_rows)
  string(REGEX MATCHALL "[a-z/]+" words "${row}")
  list(POP_FRONT words layer)
  list(APPEND WARPSMITH_LAYERS ${layer})
  set(WARPSMITH_USES_${layer} ${words})
  foreach(used IN LISTS words)
    list(APPEND WARPSMITH_USES_${layer} ${WARPSMITH_USES_${used}})
  endforeach()
  list(REMOVE_DUPLICATES WARPSMITH_USES_${layer})
endforeach()

# Adds the folder of every layer that `root` has, lowest first.
function(warpsmith_add_layers root)
  foreach(layer IN LISTS WARPSMITH_LAYERS)
    if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${root}/${layer}/CMakeLists.txt)
      add_subdirectory(${root}/${layer})
    endif()
  endforeach()
endfunction()

# Makes the current folder's sources the library `warpsmith_<folder>`, linked to the layers it may use.
function(warpsmith_layer)
  file(RELATIVE_PATH layer ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  get_filename_component(name ${layer} NAME)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$|/simd/")
  add_library(warpsmith_${name} STATIC ${sources})
  target_include_directories(warpsmith_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  foreach(used IN LISTS WARPSMITH_USES_${layer})
    get_filename_component(used_name ${used} NAME)
    if(TARGET warpsmith_${used_name})
      target_link_libraries(warpsmith_${name} PUBLIC warpsmith_${used_name})
    endif()
  endforeach()
endfunction()

# Puts all the code of the named layers into the shared library `target`.
function(warpsmith_link_whole_layers target)
  foreach(layer IN LISTS ARGN)
    get_filename_component(name ${layer} NAME)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:warpsmith_${name}>)
    target_link_libraries(${target} PRIVATE warpsmith_${name})
  endforeach()
  # It is never unloaded, because the pool's threads run its code.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
endfunction()

# Has `target` export what the version script `map` names, and drop the code that none of that reaches.
function(warpsmith_export_only target map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${map} LINKER:--gc-sections)
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

# Installs the private library and what must lie beside it in `destination`. Further arguments are for install().
function(warpsmith_install_private destination)
  install(TARGETS warpsmith_private LIBRARY DESTINATION ${destination} ${ARGN})
  install(TARGETS warpsmith_cudart warpsmith_cudart_12 warpsmith_cudart_13 DESTINATION ${destination}/cuda ${ARGN})
  install(TARGETS warpsmith_cuda_stub DESTINATION ${destination}/cuda/stubs ${ARGN})
  warpsmith_install_fetched(DESTINATION ${destination} ${ARGN})
endfunction()
