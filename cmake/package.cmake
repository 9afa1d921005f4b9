# What other projects get, by find_package or FetchContent alike: opvet::opvet, opvet::cli and the functions of
# opvetFunctions.cmake.

include(GNUInstallDirs)
include(${CMAKE_CURRENT_LIST_DIR}/opvetFunctions.cmake)

add_library(opvet_library INTERFACE)
target_include_directories(opvet_library INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/assertions/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(opvet_library INTERFACE opvet_engine torch)
target_compile_features(opvet_library INTERFACE cxx_std_20)

add_library(opvet::opvet ALIAS opvet_library)
add_executable(opvet::cli ALIAS opvet)

if(SKBUILD OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set_target_properties(opvet_library PROPERTIES EXPORT_NAME opvet)
set_target_properties(opvet_engine PROPERTIES EXPORT_NAME engine)
set_target_properties(opvet PROPERTIES EXPORT_NAME cli)
# The installed tree may move, and goes on using the libtorch that it was built with.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(opvet PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} INSTALL_RPATH_USE_LINK_PATH ON)
set_target_properties(opvet_engine PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/opvet)
include(CMakePackageConfigHelpers)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" torch_release ${OPVET_TORCH_VERSION})
configure_file(${CMAKE_CURRENT_LIST_DIR}/opvetConfig.cmake.in package/opvetConfig.cmake @ONLY)
write_basic_package_version_file(package/opvetConfigVersion.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS opvet opvet_engine opvet_library EXPORT opvetTargets)
install(EXPORT opvetTargets NAMESPACE opvet:: DESTINATION ${config_folder})
install(DIRECTORY assertions/include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES ${PROJECT_BINARY_DIR}/package/opvetConfig.cmake ${PROJECT_BINARY_DIR}/package/opvetConfigVersion.cmake
  ${CMAKE_CURRENT_LIST_DIR}/opvetFunctions.cmake ${CMAKE_CURRENT_LIST_DIR}/torch.cmake DESTINATION ${config_folder})

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME opvet-${PROJECT_VERSION}-torch${OPVET_TORCH_VERSION}-${CMAKE_SYSTEM_PROCESSOR})
include(CPack)
