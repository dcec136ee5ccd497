# The toolchain and libraries of scripts/wheel.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The kernels are tuned for this GCC. Unlike cxx-compiler, these packages set no flags.
  - gcc_impl_linux-64 12.*
  - gxx_impl_linux-64 12.*
  - sysroot_linux-64 2.28.*
  - ccache
  - cmake >=3.25
  - ninja
  - patchelf >=0.19
  - pip
  - pkgconf
  - python 3.12.*

  - cli11
  - fmt
  - hdf5 >=2 nompi_* # older builds have no file for pkg-config
  - libboost-devel
  - libcurl <8.21 # some builds of libhdf5 link to it, and later versions bring 14 MB of ICU
  - libgrpc
  - libprotobuf
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - spdlog >=1.15
  - tomlplusplus
  - xxhash
  - zlib
  - zstd
