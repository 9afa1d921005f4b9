# The package `opvet`: its Python files, and in `_engines/<release of PyTorch>` the extension module `_opvet`. The build
# folder's python/ is importable.

set(torch_python ${OPVET_TORCH}/lib/libtorch_python.so)
# Older dispatchers cannot hand out the kernel that the interceptor must pass Python's own calls to.
if(NOT EXISTS ${torch_python} OR OPVET_TORCH_VERSION VERSION_LESS 2.11)
  set(cause "the Python package needs PyTorch 2.11 or later, but ${OPVET_TORCH} holds libtorch ${OPVET_TORCH_VERSION}")
  if(NOT EXISTS ${torch_python})
    string(APPEND cause " without libtorch_python")
  endif()
  if(NOT OPVET_DEVELOPER)
    message(FATAL_ERROR "opvet: ${cause}")
  endif()
  message(STATUS "opvet: ${cause}; leaving it out")
  return()
endif()

find_package(Python COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  opvet_lacks("Python's headers")
endif()

# `./dev wheel` names the release, because it builds for several and installs none.
if(NOT OPVET_RELEASE)
  execute_process(COMMAND ${Python_EXECUTABLE} -B -c
    "import torch; from opvet._releases import release_of; print(release_of(torch.__version__))"
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} OUTPUT_VARIABLE OPVET_RELEASE OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
endif()
set(engine_folder opvet/_engines/${OPVET_RELEASE})

set(package ${PROJECT_BINARY_DIR}/python/opvet)
file(GLOB sources CONFIGURE_DEPENDS module/*.cpp)
Python_add_library(_opvet MODULE WITH_SOABI ${sources})
set_target_properties(_opvet PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/python/${engine_folder}> CXX_VISIBILITY_PRESET hidden)
# pybind11 is the copy among libtorch's headers, which is the one that PyTorch was built with.
target_link_libraries(_opvet PRIVATE opvet_engine opvet_options torch ${torch_python})
# GCC 12 reports an overread falsely inside pybind11.
target_compile_options(_opvet PRIVATE -O1 $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overread>)
target_precompile_headers(_opvet PRIVATE
  <torch/csrc/autograd/python_variable.h> <ATen/core/dispatch/Dispatcher.h> ${OPVET_COMMON_HEADERS})

if(SKBUILD)
  # libtorch needs no search path: `import torch` comes first.
  set_target_properties(_opvet opvet_engine PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS _opvet opvet_engine LIBRARY DESTINATION ${engine_folder})
  return()
endif()

file(GLOB scripts CONFIGURE_DEPENDS opvet/*.py opvet/*.pyi opvet/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(script IN LISTS scripts)
  cmake_path(GET script FILENAME name)
  file(CREATE_LINK ${script} ${package}/${name} SYMBOLIC COPY_ON_ERROR)
endforeach()
# A module that another commit's build left here would hide the one in `_engines`.
file(REMOVE ${package}/_opvet.${Python_SOABI}.so)

# This lets pytest find the plugin. Under the name `opvet`, pip would take the package for installed.
set(metadata ${PROJECT_BINARY_DIR}/python/opvet_checkout-0.dist-info)
file(CONFIGURE OUTPUT ${metadata}/METADATA CONTENT "Metadata-Version: 2.1\nName: opvet-checkout\nVersion: 0\n")
file(CONFIGURE OUTPUT ${metadata}/entry_points.txt CONTENT "[pytest11]\nopvet.pytest_plugin = opvet.pytest_plugin\n")
