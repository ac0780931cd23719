# Run as `cmake -DROOT=<checkout> -DTO=<folder> -P public_headers.cmake`.
#
# Copies include/warpsmith to <folder>/warpsmith, and the headers of src/ that it reaches to <folder>/warpsmith/detail.
# Includes are rewritten to match, so that names such as "core/error.h" stay the user's own.
cmake_minimum_required(VERSION 3.22)

file(GLOB pending RELATIVE ${ROOT}/include ${ROOT}/include/warpsmith/*.h)
set(copied "")
while(pending)
  list(POP_FRONT pending name)
  if(name IN_LIST copied)
    continue()
  endif()
  list(APPEND copied ${name})

  string(REGEX REPLACE "^warpsmith/detail/" "src/" source ${name})
  string(REGEX REPLACE "^warpsmith/" "include/warpsmith/" source ${source})
  file(READ ${ROOT}/${source} text)
  if(text MATCHES "#include <([^>]*/[^>]*)>")
    message(FATAL_ERROR "${source} is reached from include/warpsmith, so it may not include <${CMAKE_MATCH_1}>")
  endif()
  string(REGEX REPLACE "#include \"([^\"]+)\"" "#include <warpsmith/detail/\\1>" text "${text}")
  string(REGEX MATCHALL "warpsmith/detail/[^>]+" reached "${text}")
  list(APPEND pending ${reached})

  # An unchanged header keeps its date, so that the user's code is not compiled again.
  file(WRITE ${TO}.new "${text}")
  configure_file(${TO}.new ${TO}/${name} COPYONLY)
endwhile()

file(GLOB_RECURSE stale RELATIVE ${TO} ${TO}/warpsmith/*)
list(REMOVE_ITEM stale ${copied})
list(TRANSFORM stale PREPEND ${TO}/)
file(REMOVE ${TO}.new ${stale})
