# The newest libstdc++ whose symbols manylinux_2_28 allows. The wheel links against this one.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libstdcxx-ng=7.5
