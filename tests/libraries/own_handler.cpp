// Installs a handler for SIGSEGV while it loads, as a runtime does that maps its pages on first use.
#include <ATen/ATen.h>
#include <sys/mman.h>
#include <torch/library.h>

#include <csignal>

namespace {

constexpr std::size_t kPage = 4096;
void* const kLazyPage = mmap(nullptr, kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

void on_fault(int number, siginfo_t* info, void* /*context*/) {
  if (info->si_addr == kLazyPage) {
    mprotect(kLazyPage, kPage, PROT_READ);
  } else {
    static_cast<void>(std::signal(number, SIG_DFL));
  }
}

[[maybe_unused]] const int kInstalled = [] {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  return sigaction(SIGSEGV, &action, nullptr);
}();

at::Tensor faults_and_recovers(const at::Tensor& x) {
  mprotect(kLazyPage, kPage, PROT_NONE);
  return x + static_cast<int>(*static_cast<const volatile char*>(kLazyPage));
}

at::Tensor reads_memory(const at::Tensor& x) { return x + x.const_data_ptr<float>()[0]; }

at::Tensor segfaults(const at::Tensor& x) {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // segfaults
  return x.clone();
}

}  // namespace

TORCH_LIBRARY(own_handler, library) {
  library.def("faults_and_recovers", faults_and_recovers);
  library.def("reads_memory", reads_memory);
  library.def("segfaults", segfaults);
}
