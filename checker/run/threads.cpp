#include "checker/run/threads.h"

#include <ATen/Parallel.h>
#include <dlfcn.h>

namespace opvet {
namespace {

void call_if_loaded(const char* function, int argument) {
  if (void* found = dlsym(RTLD_DEFAULT, function)) reinterpret_cast<void (*)(int)>(found)(argument);
}

void use_threads(int count) {
  call_if_loaded("omp_set_num_threads", count);
  call_if_loaded("MKL_Set_Num_Threads_Local", count);
  // LLVM's threads would otherwise spin for 200 ms after each region.
  call_if_loaded("kmp_set_blocktime", 0);
}

}  // namespace

// The first use of get_num_threads on a thread applies the process's count, so it comes first.
Threads::Threads(int count) : outer_(at::get_num_threads()) { use_threads(count); }

Threads::~Threads() { use_threads(outer_); }

}  // namespace opvet
