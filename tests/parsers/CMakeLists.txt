# A project of its own, because libFuzzer needs clang and the readers need no libtorch.
cmake_minimum_required(VERSION 3.25)
project(opvet_parsers LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)
find_library(ICONV iconv)

file(GLOB model CONFIGURE_DEPENDS ${root}/model/*.cpp)
set(spec arithmetic declared dice evaluator expression functions possible_dtypes spec_file tensor_functions tokens)
list(TRANSFORM spec REPLACE ".+" "${root}/op_registry/spec/\\0.cpp")
add_executable(fuzz_parsers fuzz_parsers.cpp ${model} ${spec} ${root}/cli/config.cpp
  ${root}/reports/baseline.cpp ${root}/reports/source_files.cpp ${root}/reports/printable.cpp
  ${root}/op_registry/operator_info.cpp ${root}/op_registry/draw.cpp)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_include_directories(fuzz_parsers PRIVATE ${root})
target_compile_options(fuzz_parsers PRIVATE -O0 -gline-tables-only ${sanitizers})
target_link_options(fuzz_parsers PRIVATE ${sanitizers})
target_precompile_headers(fuzz_parsers PRIVATE <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
target_link_libraries(fuzz_parsers PRIVATE
  fmt::fmt nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus $<$<BOOL:${ICONV}>:${ICONV}>)
