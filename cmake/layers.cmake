# A layer is an object library made of the sources in some folders. Layers share two precompiled headers, one
# with libtorch and one without, so they all compile with the same options.

add_library(opvet_options INTERFACE)
target_include_directories(opvet_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(opvet_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition -fvisibility-inlines-hidden
  $<$<BOOL:${OPVET_WERROR}>:-Werror>
  # GCC reports these falsely inside std::variant and std::vector.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-free-nonheap-object -fpch-preprocess>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports this falsely inside std::string and std::vector.
  target_compile_options(opvet_options INTERFACE -Wno-array-bounds)
endif()
target_link_libraries(opvet_options INTERFACE opvet_dependencies)

set(OPVET_COMMON_HEADERS
  <algorithm> <complex> <filesystem> <functional> <map> <memory> <optional> <set> <span> <string>
  <unordered_map> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)

# opvet_precompile(TARGET HEADERS <header>... LIBRARIES <library>...)
function(opvet_precompile target)
  cmake_parse_arguments(ARG "" "" "HEADERS;LIBRARIES" ${ARGN})
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PUBLIC opvet_options ${ARG_LIBRARIES})
  target_precompile_headers(${target} PRIVATE ${OPVET_COMMON_HEADERS} ${ARG_HEADERS})
endfunction()

opvet_precompile(opvet_plain_headers HEADERS <nlohmann/json.hpp>)
opvet_precompile(opvet_torch_headers LIBRARIES torch
  HEADERS <ATen/core/Tensor.h> <ATen/core/dispatch/Dispatcher.h> <ATen/core/ivalue.h>
          <torch/csrc/autograd/autograd.h>)

# opvet_layer(NAME [TORCH] [RECURSE] FOLDERS <folder>...)
function(opvet_layer name)
  cmake_parse_arguments(ARG "TORCH;RECURSE" "" "FOLDERS" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND "/*.cpp")
  if(ARG_RECURSE)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  else()
    file(GLOB sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  endif()
  if(NOT sources)
    return()
  endif()
  add_library(opvet_${name} OBJECT ${sources})
  target_link_libraries(opvet_${name} PUBLIC opvet_options)
  if(ARG_TORCH)
    target_link_libraries(opvet_${name} PUBLIC torch)
    target_precompile_headers(opvet_${name} REUSE_FROM opvet_torch_headers)
  else()
    target_precompile_headers(opvet_${name} REUSE_FROM opvet_plain_headers)
  endif()
  set(OPVET_LAYERS ${OPVET_LAYERS} opvet_${name} PARENT_SCOPE)
endfunction()
