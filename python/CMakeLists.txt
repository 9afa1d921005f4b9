# The package `opvet`: its Python files and the extension module `_opvet`. The build folder's python/ is importable.

find_library(OPVET_TORCH_PYTHON torch_python HINTS ${TORCH_INSTALL_PREFIX}/lib NO_DEFAULT_PATH)
# Before 2.13, the dispatcher cannot hand out the kernel that the interceptor must pass Python's own calls to.
if(NOT OPVET_TORCH_PYTHON OR Torch_VERSION VERSION_LESS 2.13)
  set(cause "the Python package needs PyTorch 2.13 or later, but ${TORCH_INSTALL_PREFIX} holds libtorch ${Torch_VERSION}")
  if(NOT OPVET_TORCH_PYTHON)
    string(APPEND cause " without libtorch_python")
  endif()
  if(NOT OPVET_DEVELOPER)
    message(FATAL_ERROR "opvet: ${cause}")
  endif()
  message(STATUS "opvet: ${cause}; leaving it out")
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/opvet)
file(GLOB sources CONFIGURE_DEPENDS module/*.cpp)
Python_add_library(_opvet MODULE WITH_SOABI ${sources})
set_target_properties(_opvet PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${package}> CXX_VISIBILITY_PRESET hidden)
# pybind11 is the copy among libtorch's headers, which is the one that PyTorch was built with.
target_link_libraries(_opvet PRIVATE opvet_engine opvet_options torch ${OPVET_TORCH_PYTHON})
target_compile_options(_opvet PRIVATE -O1)
target_precompile_headers(_opvet PRIVATE
  <torch/csrc/autograd/python_variable.h> <ATen/core/dispatch/Dispatcher.h> ${OPVET_COMMON_HEADERS})

file(GLOB scripts CONFIGURE_DEPENDS opvet/*.py opvet/*.pyi opvet/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(script IN LISTS scripts)
  cmake_path(GET script FILENAME name)
  file(CREATE_LINK ${script} ${package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()

if(SKBUILD)
  set_target_properties(_opvet opvet_engine PROPERTIES
    INSTALL_RPATH "$ORIGIN;$ORIGIN/../torch/lib" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _opvet opvet_engine LIBRARY DESTINATION opvet)
else()
  # This lets pytest find the plugin. Under the name `opvet`, pip would take the package for installed.
  set(metadata ${PROJECT_BINARY_DIR}/python/opvet_checkout-0.dist-info)
  file(CONFIGURE OUTPUT ${metadata}/METADATA CONTENT "Metadata-Version: 2.1\nName: opvet-checkout\nVersion: 0\n")
  file(CONFIGURE OUTPUT ${metadata}/entry_points.txt
    CONTENT "[pytest11]\nopvet.pytest_plugin = opvet.pytest_plugin\n")
endif()
