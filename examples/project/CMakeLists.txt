# An operator library that opvet gates, from CTest and from GoogleTest.
cmake_minimum_required(VERSION 3.25)
project(mylib LANGUAGES CXX)

find_package(GTest REQUIRED)

# Either way brings the target `torch`.
set(OPVET_URL "" CACHE STRING "A git URL to fetch opvet from; empty to use an installed one")
if(OPVET_URL)
  include(FetchContent)
  FetchContent_Declare(opvet GIT_REPOSITORY ${OPVET_URL} GIT_TAG origin/HEAD ${OPVET_FETCH_OPTIONS})
  FetchContent_MakeAvailable(opvet)
else()
  find_package(opvet REQUIRED)
endif()

add_library(mylib SHARED ops.cpp)
target_link_libraries(mylib PRIVATE torch)
target_compile_features(mylib PRIVATE cxx_std_20)
target_compile_options(mylib PRIVATE -g1)  # Findings then name the line.

enable_testing()
opvet_add_test(NAME gate LIBRARIES mylib)

add_executable(mylib_test ops_test.cpp)
target_link_libraries(mylib_test PRIVATE opvet::opvet GTest::gtest_main)
opvet_link_operators(mylib_test mylib)
add_test(NAME unit COMMAND mylib_test)
