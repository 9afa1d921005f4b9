# An operator library is an ordinary shared library that links libtorch. With -g, findings name the line.
file(GLOB sources CONFIGURE_DEPENDS ops/*.cpp)
add_library(example_ops MODULE ${sources})
target_link_libraries(example_ops PRIVATE torch)
target_compile_options(example_ops PRIVATE -O0 -g1 -Wall -Wextra -Werror
  $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
# Findings quote these sources, so ccache must not hand over the debug information of another checkout.
target_compile_options(example_ops PRIVATE -frandom-seed=${PROJECT_SOURCE_DIR})
target_precompile_headers(example_ops PRIVATE <ATen/ATen.h> <torch/autograd.h> <torch/library.h>)
