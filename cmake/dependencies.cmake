# libtorch, and the target `opvet_dependencies` with all the rest. Only libdw is needed at run time.

include(${CMAKE_CURRENT_LIST_DIR}/torch.cmake)
if(NOT PROJECT_IS_TOP_LEVEL)
  opvet_provide_torch()
endif()
opvet_locate_torch(OPVET_TORCH ${TORCH_INSTALL_PREFIX})
opvet_torch_version(OPVET_TORCH_VERSION ${OPVET_TORCH})
message(STATUS "opvet: libtorch ${OPVET_TORCH_VERSION} in ${OPVET_TORCH}")
if(NOT SKBUILD)
  set(Torch_DIR ${OPVET_TORCH}/share/cmake/Torch CACHE PATH "The folder of TorchConfig.cmake")
endif()
if(NOT TARGET torch)
  opvet_import_torch(${OPVET_TORCH})
endif()

# PyPI's torch brings fmt's headers.
find_path(OPVET_FMT fmt/format-inl.h PATHS ${OPVET_TORCH}/include NO_DEFAULT_PATH)
find_path(OPVET_FMT fmt/format-inl.h)
find_path(OPVET_JSON nlohmann/json.hpp)
find_path(OPVET_TOML toml++/toml.h)
find_path(OPVET_CLI11 CLI/CLI.hpp)
find_path(OPVET_DWARF elfutils/libdw.h)
find_library(OPVET_LIBDW dw)
find_library(OPVET_LIBELF elf)
# Where GNU libiconv is installed beside these, as in conda, its header hides the C library's.
find_library(OPVET_ICONV iconv)
find_package(Threads REQUIRED)

# Ends with the commands that install what a build needs.
function(opvet_lacks what)
  file(STRINGS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/debian-packages.txt packages)
  if(NOT OPVET_FMT)
    string(APPEND packages " libfmt-dev")
  endif()
  message(FATAL_ERROR "opvet: the build lacks ${what}. On Debian and Ubuntu, or with conda:\n"
    "  sudo apt install ${packages}\n"
    "  conda install -c conda-forge fmt elfutils cli11 tomlplusplus nlohmann_json\n")
endfunction()

set(variables OPVET_FMT OPVET_JSON OPVET_TOML OPVET_CLI11 OPVET_DWARF OPVET_LIBDW OPVET_LIBELF)
set(names fmt nlohmann/json toml++ CLI11 libdw libdw libelf)
set(missing "")
foreach(variable name IN ZIP_LISTS variables names)
  if(NOT ${variable})
    list(APPEND missing ${name})
  endif()
endforeach()
if(missing)
  list(REMOVE_DUPLICATES missing)
  list(JOIN missing ", " missing)
  opvet_lacks("${missing}")
endif()

# Every layer must see the same fmt, whatever else lies beside it or in libtorch's folder. So it gets a folder of its
# own, first on the path, and is compiled once: as headers alone it costs each source file four seconds.
set(fmt_folder ${PROJECT_BINARY_DIR}/fmt)
file(MAKE_DIRECTORY ${fmt_folder})
file(CREATE_LINK ${OPVET_FMT}/fmt ${fmt_folder}/fmt SYMBOLIC)
add_library(opvet_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
target_include_directories(opvet_fmt SYSTEM PUBLIC ${fmt_folder})
set_target_properties(opvet_fmt PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_library(opvet_dependencies INTERFACE)
target_include_directories(opvet_dependencies SYSTEM INTERFACE
  ${fmt_folder} ${OPVET_JSON} ${OPVET_TOML} ${OPVET_CLI11} ${OPVET_DWARF})
target_link_libraries(opvet_dependencies INTERFACE
  opvet_fmt ${OPVET_LIBDW} ${OPVET_LIBELF} Threads::Threads ${CMAKE_DL_LIBS}
  $<$<BOOL:${OPVET_ICONV}>:${OPVET_ICONV}>)
