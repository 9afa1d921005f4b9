find_package(Torch REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(cpptrace REQUIRED)
find_package(CLI11 REQUIRED)
find_package(indicators REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Threads REQUIRED)

# Where GNU libiconv is installed beside these, as in conda, its header hides the C library's.
find_library(OPVET_ICONV iconv)
