// debug_info_test.cpp knows the numbers of these lines.
namespace lines {

[[gnu::noinline]] char* caller() { return static_cast<char*>(__builtin_return_address(0)); }

[[gnu::always_inline]] inline char* helper() {
  char* volatile address = caller();
  return address - 1;
}

}  // namespace lines

extern "C" char* address_in_helper() { return lines::helper(); }
