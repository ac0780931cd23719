# Everything that the build needs, from conda-forge alone. scripts/wheel builds in this environment too.
name: warpsmith
channels:
  - conda-forge
  - nodefaults
dependencies:
  # With these two, the wheels run on glibc 2.28 and GCC 8's C++ runtime. Later versions build the source as well.
  - gxx=12
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  - python=3.14
  - pip

  - cli11
  - fmt
  - libhwy
  - libopenssl-static
  - libutf8proc
  - libzip
  - lz4-c
  - lz4-c-static
  - nlohmann_json
  - oniguruma
  - xbyak
  - zstd-static
