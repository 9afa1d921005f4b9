# Finding libtorch. PyPI's default build is one for CUDA, whose own CMake package demands a CUDA toolkit. opvet uses
# nothing of CUDA, so it can name the libraries itself.

# Sets `variable` to the folder that holds libtorch's include/ and lib/. It looks at Torch_DIR, then along
# CMAKE_PREFIX_PATH, then in the further arguments, then at Python's torch.
function(opvet_locate_torch variable)
  set(python python3)
  if(Python_EXECUTABLE)
    set(python ${Python_EXECUTABLE})
  endif()
  execute_process(
    COMMAND ${python} -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE package OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  set(places ${Torch_DIR})
  if(SKBUILD)
    # A package is built against the PyTorch of the interpreter that will import it.
    list(APPEND places ${package})
    set(remedy "install it with `pip install torch`, and give pip --no-build-isolation")
  else()
    cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST from_environment)
    list(APPEND places $ENV{Torch_DIR} ${Torch_ROOT} ${CMAKE_PREFIX_PATH} ${from_environment} ${ARGN} ${package}
      $ENV{CONDA_PREFIX} ${CMAKE_SYSTEM_PREFIX_PATH})
    set(remedy "install it with `pip install torch`, or put libtorch's folder in CMAKE_PREFIX_PATH")
  endif()
  find_file(torch_config TorchConfig.cmake PATHS ${places} PATH_SUFFIXES Torch share/cmake/Torch
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT torch_config)
    message(FATAL_ERROR "opvet is built against your own PyTorch: ${remedy}")
  endif()
  file(REAL_PATH ${torch_config} torch_config)
  cmake_path(SET prefix NORMALIZE ${torch_config}/../../../..)
  string(REGEX REPLACE "/$" "" prefix ${prefix})
  set(${variable} ${prefix} PARENT_SCOPE)
endfunction()

# Sets `variable` to the version of the libtorch in `prefix`.
function(opvet_torch_version variable prefix)
  include(${prefix}/share/cmake/Torch/TorchConfigVersion.cmake)
  set(${variable} ${PACKAGE_VERSION} PARENT_SCOPE)
endfunction()

# Defines the target `torch` as libtorch's own package does, without CUDA.
function(opvet_import_torch prefix)
  add_library(torch SHARED IMPORTED GLOBAL)
  set_target_properties(torch PROPERTIES IMPORTED_LOCATION ${prefix}/lib/libtorch.so IMPORTED_SONAME libtorch.so)
  target_include_directories(torch INTERFACE ${prefix}/include ${prefix}/include/torch/csrc/api/include)
  target_compile_features(torch INTERFACE cxx_std_20)
  target_link_libraries(torch INTERFACE ${prefix}/lib/libtorch_cpu.so ${prefix}/lib/libc10.so)
  # CUDA's driver library is absent without a GPU.
  target_link_options(torch INTERFACE LINKER:--allow-shlib-undefined)
endfunction()

# Gives a project that uses opvet the target `torch`: from libtorch's own package wherever that can work, because the
# project may ask for it too. The arguments are further places to look.
macro(opvet_provide_torch)
  if(NOT TARGET torch)
    opvet_locate_torch(TORCH_INSTALL_PREFIX ${ARGN})
    if(EXISTS ${TORCH_INSTALL_PREFIX}/lib/libtorch_cuda.so)
      find_package(CUDAToolkit QUIET)
    endif()
    if(EXISTS ${TORCH_INSTALL_PREFIX}/lib/libtorch_cuda.so AND NOT CUDAToolkit_FOUND)
      opvet_import_torch(${TORCH_INSTALL_PREFIX})
      opvet_torch_version(Torch_VERSION ${TORCH_INSTALL_PREFIX})
    else()
      # Without GLOBAL, a project that fetches opvet would not see the target.
      find_package(Torch REQUIRED GLOBAL PATHS ${TORCH_INSTALL_PREFIX} NO_DEFAULT_PATH)
    endif()
  endif()
endmacro()
