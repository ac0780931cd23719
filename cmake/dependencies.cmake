# What ships in the library is header-only or a static archive. scripts/lib/setup.sh names Debian's packages.

find_package(Threads REQUIRED)

# Defines the target `warpsmith_dependency::<name>` from a header and, if given, an archive.
function(warpsmith_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "HEADER;ARCHIVE;PACKAGE" "")
  find_path(WARPSMITH_${name}_INCLUDE ${arg_HEADER})
  if(arg_ARCHIVE)
    find_library(WARPSMITH_${name}_ARCHIVE ${arg_ARCHIVE})
  endif()
  if(NOT WARPSMITH_${name}_INCLUDE OR (arg_ARCHIVE AND NOT WARPSMITH_${name}_ARCHIVE))
    message(FATAL_ERROR "Warpsmith needs ${name} (${arg_HEADER} ${arg_ARCHIVE}). "
                        "On Debian or Ubuntu install ${arg_PACKAGE}, or run scripts/quickstart.")
  endif()
  add_library(warpsmith_dependency::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(warpsmith_dependency::${name} INTERFACE ${WARPSMITH_${name}_INCLUDE})
  target_link_libraries(warpsmith_dependency::${name} INTERFACE ${WARPSMITH_${name}_ARCHIVE})
endfunction()

warpsmith_dependency(fmt HEADER fmt/core.h PACKAGE libfmt-dev)
warpsmith_dependency(crypto HEADER openssl/sha.h ARCHIVE libcrypto.a PACKAGE libssl-dev)
warpsmith_dependency(highway HEADER hwy/highway.h PACKAGE libhwy-dev)
warpsmith_dependency(json HEADER nlohmann/json.hpp PACKAGE nlohmann-json3-dev)
warpsmith_dependency(cli11 HEADER CLI/CLI.hpp PACKAGE libcli11-dev)
warpsmith_dependency(lz4 HEADER lz4.h ARCHIVE liblz4.a PACKAGE liblz4-dev)
warpsmith_dependency(zstd HEADER zstd.h ARCHIVE libzstd.a PACKAGE libzstd-dev)
warpsmith_dependency(pcre2 HEADER pcre2.h ARCHIVE libpcre2-8.a PACKAGE libpcre2-dev)
