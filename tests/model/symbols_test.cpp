#include "model/symbols.h"

#include <gmock/gmock.h>

namespace opvet {
namespace {

TEST(Demangle, LeavesACFunctionAlone) {
  EXPECT_EQ(demangle("_ZN2ns1fEi"), "ns::f(int)");
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("_Znonsense"), "_Znonsense");
}

TEST(FunctionName, KeepsOnlyTheQualifiedName) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"_ZN2ns1fEi", "ns::f"},
      {"at::Tensor const& ns::f<std::pair<int, float> >(int) [clone .cold]", "ns::f"},
      {"ns::(anonymous namespace)::Box<int>::open[abi:cxx11]() const", "ns::Box::open"},
      {"std::enable_if<((1)>(0)), void>::type ns::f<1>()", "ns::f"},
      {"decltype ({parm#1}+(1)) ns::f<int>(int)", "ns::f"},
      {"ns::f(int)::{lambda()#1}::operator()() const", "ns::f"},
      {"ns::table::{lambda(int)#1}::operator()(int) const", "ns::table"},
      {"ns::Box::operator()(int) const", "ns::Box::operator()"},
      {"ns::Box::operator[](long)", "ns::Box::operator[]"},
      {"ns::Box::operator bool() const", "ns::Box::operator bool"},
      {"bool ns::operator< <int>(ns::Box<int>, ns::Box<int>)", "ns::operator<"},
      {"ns::Box::~Box()", "ns::Box::~Box"},
      {"ns::operator_name(int)", "ns::operator_name"},
      {"kernel<float>", "kernel"},
      {"c10::Wrap<c10::CompileTimeFunctionPointer<int (int), &ns::kernel>, int>::call(int)", "ns::kernel"},
      {"", ""},
  };
  for (const auto& [symbol, name] : cases) EXPECT_EQ(function_name(symbol), name) << symbol;
}

}  // namespace
}  // namespace opvet
