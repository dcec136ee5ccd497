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

  - bzip2
  - cli11
  - fmt
  - hdf5 >=2 nompi_* # older builds have no file for pkg-config
  - libarchive * lgpl_* # the other build links to LZO, which is under the GPL
  - libboost-headers # libboost-devel would bring ICU
  - libcurl <8.21 # later versions bring 14 MB of ICU
  - libgrpc
  - liblzf
  - libprotobuf
  - libxml2-16 2.15.4 hbdfff7e_* # libarchive links to it, and the other build brings ICU
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - pugixml
  - spdlog >=1.15
  - tomlplusplus
  - xxhash
  - zlib
  - zstd
