# A wheel is built against the PyTorch of the interpreter that will import it.
if(SKBUILD)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(u.find_spec('torch').origin)"
    OUTPUT_VARIABLE torch_init OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT torch_init)
    message(FATAL_ERROR "opvet is built against your own PyTorch: install it, and give pip --no-build-isolation")
  endif()
  cmake_path(REPLACE_FILENAME torch_init share/cmake/Torch)
  file(REAL_PATH ${torch_init} Torch_DIR)
endif()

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
