find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter)

add_library(opvet_test_options INTERFACE)
target_compile_options(opvet_test_options INTERFACE -O0 -g1)
target_link_libraries(opvet_test_options INTERFACE opvet_options GTest::gmock GTest::gtest rapidcheck)

opvet_precompile(opvet_plain_test_headers LIBRARIES opvet_test_options
  HEADERS <gmock/gmock.h> <nlohmann/json.hpp>)
opvet_precompile(opvet_torch_test_headers LIBRARIES opvet_test_options torch
  HEADERS <gmock/gmock.h> <ATen/ATen.h> <torch/autograd.h> <torch/library.h>)

add_custom_target(unit_tests)
add_custom_target(tests)
add_dependencies(tests unit_tests opvet example_ops)
if(TARGET _opvet)
  add_dependencies(tests _opvet)
endif()

# opvet_unit_tests(NAME [TORCH] FOLDERS <folder>...): one program from the sources in these folders.
function(opvet_unit_tests name)
  cmake_parse_arguments(ARG "TORCH" "" "FOLDERS" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARG_FOLDERS})
  if(NOT sources)
    return()
  endif()
  add_library(${name}_objects OBJECT ${sources})
  target_link_libraries(${name}_objects PUBLIC opvet_test_options)
  if(ARG_TORCH)
    target_link_libraries(${name}_objects PUBLIC torch)
    target_precompile_headers(${name}_objects REUSE_FROM opvet_torch_test_headers)
  else()
    target_precompile_headers(${name}_objects REUSE_FROM opvet_plain_test_headers)
  endif()
  add_executable(test_${name})
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(test_${name} PRIVATE ${name}_objects opvet_engine GTest::gtest_main)
  add_dependencies(unit_tests test_${name})
  add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS unit
    ENVIRONMENT "RC_PARAMS=seed=1;OPVET_BUILD=${PROJECT_BINARY_DIR};OPVET_SOURCE=${PROJECT_SOURCE_DIR}")
endfunction()

opvet_unit_tests(model FOLDERS model)
opvet_unit_tests(reports FOLDERS reports)
opvet_unit_tests(subclass_wrapper TORCH FOLDERS subclass_wrapper)
opvet_unit_tests(op_registry FOLDERS op_registry)
opvet_unit_tests(tensors TORCH FOLDERS op_registry/tensors)
opvet_unit_tests(spec FOLDERS op_registry/spec)
opvet_unit_tests(generator FOLDERS op_registry/generator)
opvet_unit_tests(judge FOLDERS checker/judge)
opvet_unit_tests(checker TORCH
  FOLDERS checker checker/checks/* checker/compare checker/derivatives checker/run checker/variants)
opvet_unit_tests(fuzz FOLDERS fuzz)
opvet_unit_tests(runner FOLDERS runner)
opvet_unit_tests(assertions TORCH FOLDERS assertions)
target_link_libraries(assertions_objects PUBLIC opvet::opvet)

# One small library in each kind of debug information, for debug_info_test.cpp.
set(kinds none g1 dwarf4 split linked)
set(flags -g0 -g1 -gdwarf-4 -gsplit-dwarf -g)
foreach(kind flag IN ZIP_LISTS kinds flags)
  add_library(lines_${kind} MODULE subclass_wrapper/lines/inlined.cpp)
  target_compile_options(lines_${kind} PRIVATE -O2 "SHELL:-g ${flag}" -frandom-seed=${PROJECT_BINARY_DIR})
  add_dependencies(test_subclass_wrapper lines_${kind})
endforeach()
set(linked $<TARGET_FILE:lines_linked>)
add_custom_command(TARGET lines_linked POST_BUILD
  COMMAND ${CMAKE_OBJCOPY} --only-keep-debug --compress-debug-sections ${linked} ${linked}.debug
  COMMAND ${CMAKE_OBJCOPY} --strip-debug --add-gnu-debuglink=${linked}.debug ${linked})

# Each file under libraries/ is an operator library for the end-to-end tests: lib/libtest_<name>.so.
file(GLOB libraries CONFIGURE_DEPENDS libraries/*.cpp)
foreach(source IN LISTS libraries)
  cmake_path(GET source STEM name)
  add_library(library_${name}_objects OBJECT ${source})
  target_link_libraries(library_${name}_objects PRIVATE opvet_test_options torch)
  # As for the examples: their debug information must name this checkout.
  target_compile_options(library_${name}_objects PRIVATE -frandom-seed=${PROJECT_SOURCE_DIR})
  add_library(library_${name} MODULE $<TARGET_OBJECTS:library_${name}_objects>)
  set_target_properties(library_${name} PROPERTIES OUTPUT_NAME test_${name})
  target_link_libraries(library_${name} PRIVATE torch)
  add_dependencies(tests library_${name})
  if(name STREQUAL sanitized)
    target_compile_options(library_${name}_objects PRIVATE -fsanitize=address)
    target_link_options(library_${name} PRIVATE -fsanitize=address)
  else()
    target_precompile_headers(library_${name}_objects REUSE_FROM opvet_torch_test_headers)
  endif()
endforeach()

# The end-to-end tests run the real program, one CTest entry a file.
file(GLOB scripts CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  string(REPLACE "test_" "e2e_" name ${name})
  add_test(NAME ${name} COMMAND Python::Interpreter -m pytest -q -p no:cacheprovider ${script})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT OPVET_BUILD=${PROJECT_BINARY_DIR}
    SKIP_REGULAR_EXPRESSION "(^|\n)[0-9]+ skipped in ")
endforeach()
