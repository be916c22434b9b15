# All that the build needs, without root: see docs/building.md.
name: tosa-assay
channels:
  - conda-forge
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake>=3.25
  - ninja
  - pkg-config
  - cli11
  - doctest
  - eigen
  - flatbuffers
  - fmt
  - libzip
  - nlohmann_json
  - pugixml
  - sleef
  - xxhash
  - zlib
  - python>=3.10
