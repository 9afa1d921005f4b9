# The toolchain of `./dev wheel`: the C library of manylinux_2_28, and the oldest GCC that opvet supports.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_linux-64=12
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1
  - ccache=4
  - patchelf=0.17.2
  - fmt=12
  - cli11=2
  - nlohmann_json=3.12
  - tomlplusplus=3
  - elfutils=0.194
