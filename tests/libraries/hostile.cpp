// Operators that harm the process that runs them. Names sort before `z_innocent`, which must never be blamed.
#include <ATen/ATen.h>
#include <torch/library.h>
#include <unistd.h>

#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace {

at::Tensor segfaults(const at::Tensor& x) {
  volatile int* volatile nowhere = nullptr;
  *nowhere = 1;  // segfault
  return x.clone();
}

at::Tensor aborts(const at::Tensor& /*x*/) { std::abort(); }
at::Tensor exits(const at::Tensor& /*x*/) { std::exit(0); }

at::Tensor hangs(const at::Tensor& x) {
  while (x.defined()) usleep(1000);
  return x;
}

at::Tensor hangs_with_grad(const at::Tensor& x) { return x.requires_grad() ? hangs(x) : x.clone(); }
at::Tensor repeats_slowly_in_double(const at::Tensor& x, std::int64_t times) {
  return (x.scalar_type() == at::kDouble ? hangs(x) : x).repeat(times);
}
at::Tensor aborts_with_grad(const at::Tensor& x) { return x.requires_grad() ? aborts(x) : x.clone(); }

int recurse(int depth) { return depth < 0 ? 0 : recurse(depth + 1) + 1; }
at::Tensor overflows_stack(const at::Tensor& x) { return x + recurse(0); }

at::Tensor overruns_tensor(const at::Tensor& x) {
  at::Tensor result = x.clone();
  std::memset(static_cast<char*>(result.mutable_data_ptr()) + result.nbytes(), 0, 8);
  return result;
}

at::Tensor overruns_in_double(const at::Tensor& x) {
  return x.scalar_type() == at::kDouble ? overruns_tensor(x) : x.clone();
}

/// Damage that shows only when the next operator runs.
bool poisoned = false;
at::Tensor poisons(const at::Tensor& x) {
  poisoned = true;
  return x.clone();
}

bool jammed = false;
at::Tensor jams(const at::Tensor& x) {
  jammed = true;
  return x.clone();
}

at::Tensor corrupts_heap(const at::Tensor& x) {
  const std::size_t size = 2000 + static_cast<std::size_t>(x.numel());
  char* block = new char[size];
  std::memset(block, 0x41, 4 * size);
  delete[] block;
  return x.clone();
}

at::Tensor hoards(const at::Tensor& x) {
  std::vector<at::Tensor> kept;
  while (x.defined()) kept.push_back(at::empty({1 << 22}));
  return x;
}

at::Tensor floods(const at::Tensor& x) {
  const std::string line(1 << 20, 'x');
  for (std::FILE* stream : {stdout, stderr}) static_cast<void>(std::fputs(line.c_str(), stream));
  return x.clone();
}

at::Tensor leaves_state(const at::Tensor& x) {
  at::Tensor result = x.clone();
  c10::GradMode::set_enabled(false);
  c10::impl::tls_set_dispatch_key_excluded(c10::DispatchKey::Python, true);
  c10::set_default_dtype(c10::scalarTypeToTypeMeta(at::kDouble));
  at::globalContext().setDeterministicAlgorithms(true, false);
  std::fesetround(FE_UPWARD);
  return result;
}

/// Writes its process id to the file, and waits for as long as it is the first to have done so.
at::Tensor waits(const at::Tensor& x, const std::string& path) {
  if (std::ifstream(path).is_open()) return x.clone();
  std::ofstream(path) << getpid() << '\n';
  return hangs(x);
}

at::Tensor innocent(const at::Tensor& x) {
  if (poisoned) std::abort();
  if (jammed) hangs(x);
  TORCH_CHECK(std::fegetround() == FE_TONEAREST && !at::globalContext().deterministicAlgorithms() &&
                  at::ones({}).scalar_type() == at::kFloat,
              "the process is not as it was");
  return x.sin();
}

}  // namespace

TORCH_LIBRARY(hostile, m) {
  m.def("segfaults(Tensor x) -> Tensor", segfaults);
  m.def("aborts(Tensor x) -> Tensor", aborts);
  m.def("exits(Tensor x) -> Tensor", exits);
  m.def("hangs(Tensor x) -> Tensor", hangs);
  m.def("hangs_with_grad(Tensor x) -> Tensor", hangs_with_grad);
  m.def("repeats_slowly_in_double(Tensor x, int times) -> Tensor", repeats_slowly_in_double);
  m.def("aborts_with_grad(Tensor x) -> Tensor", aborts_with_grad);
  m.def("overflows_stack(Tensor x) -> Tensor", overflows_stack);
  m.def("overruns_tensor(Tensor x) -> Tensor", overruns_tensor);
  m.def("overruns_in_double(Tensor x) -> Tensor", overruns_in_double);
  m.def("poisons(Tensor x) -> Tensor", poisons);
  m.def("jams(Tensor x) -> Tensor", jams);
  m.def("corrupts_heap(Tensor x) -> Tensor", corrupts_heap);
  m.def("hoards(Tensor x) -> Tensor", hoards);
  m.def("floods(Tensor x) -> Tensor", floods);
  m.def("leaves_state(Tensor x) -> Tensor", leaves_state);
  m.def("waits(Tensor x, str path) -> Tensor", waits);
  m.def("z_innocent(Tensor x) -> Tensor", innocent);
}
