cmake_minimum_required(VERSION 3.25)
file(STRINGS model/version.h version_line REGEX "version\\(\\)")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(opvet VERSION ${version} DESCRIPTION "A verifier for PyTorch operators" LANGUAGES CXX)

option(OPVET_DEVELOPER "Build the examples and tests, with warnings as errors" OFF)
option(OPVET_WERROR "Treat warnings as errors" ${OPVET_DEVELOPER})
option(OPVET_PYTHON "Build the Python package, where PyTorch is installed" ${OPVET_DEVELOPER})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Release flags" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/layers.cmake)

# Includes point up this list only. A layer without TORCH cannot include libtorch.
opvet_layer(model FOLDERS model)
opvet_layer(reports FOLDERS reports)
opvet_layer(subclass_wrapper TORCH FOLDERS subclass_wrapper)
opvet_layer(op_registry FOLDERS op_registry op_registry/spec op_registry/generator)
file(GLOB specs CONFIGURE_DEPENDS specs/aten/*.toml)
opvet_embed(opvet_op_registry FUNCTION aten_spec_files FILES ${specs})
opvet_layer(op_registry_tensors TORCH FOLDERS op_registry/tensors)
opvet_layer(checker TORCH RECURSE FOLDERS checker)
opvet_layer(fuzz FOLDERS fuzz)
opvet_layer(runner FOLDERS runner)
opvet_layer(runner_torch TORCH FOLDERS runner/torch)
opvet_layer(cli FOLDERS cli)
opvet_layer(assertions TORCH FOLDERS assertions)

set(html_assets page.html page.css base.js navigation.js search.js summary.js matrix.js finding_list.js
  finding.js dtypes.js operator.js main.js)
list(TRANSFORM html_assets PREPEND reports/html/)
opvet_embed(opvet_reports FUNCTION html_assets FILES ${html_assets})
file(GLOB script_parts CONFIGURE_DEPENDS reports/scripts/*.py)
opvet_embed(opvet_reports FUNCTION script_parts FILES ${script_parts})
opvet_embed(opvet_cli FUNCTION workflow_templates FILES cli/templates/conda.yml cli/templates/pip.yml)

# One shared library, so that blame can tell opvet's frames from the operator's by module.
add_library(opvet_engine SHARED)
set_target_properties(opvet_engine PROPERTIES OUTPUT_NAME opvet)
target_link_libraries(opvet_engine PRIVATE ${OPVET_LAYERS})
target_link_options(opvet_engine PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)

add_executable(opvet cli/program/main.cpp)
target_link_libraries(opvet PRIVATE opvet_engine opvet_options)

include(cmake/package.cmake)

if(OPVET_PYTHON)
  add_subdirectory(python)
endif()

if(OPVET_DEVELOPER)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
  add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
