# All that it takes to build and run sparsefeed without root. See docs/deploy.md.
name: sparsefeed
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkgconf

  - bzip2
  - cli11
  - fmt
  - hdf5 >=1.14
  - libarchive * lgpl_* # the other build links to LZO, which is under the GPL
  - libboost-devel
  - libcurl
  - libgrpc
  - liblzf
  - libprotobuf
  - nlohmann_json
  - openssl
  - prometheus-cpp
  - pugixml
  - spdlog >=1.15 # older builds bundle a fmt of their own
  - tomlplusplus
  - xxhash
  - zlib
  - zstd

  # For the Python client.
  - python >=3.10
  - grpcio
  - numpy
  - pip
  - protobuf
