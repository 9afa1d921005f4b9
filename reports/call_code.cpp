#include "reports/call_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>

#include "model/limits.h"
#include "model/random.h"

namespace opvet {
namespace {

/// Each is in the order of its enum.
constexpr auto kCppDtypes = std::to_array<std::string_view>({"Bool",
                                                             "Byte",
                                                             "Char",
                                                             "Short",
                                                             "Int",
                                                             "Long",
                                                             "UInt16",
                                                             "UInt32",
                                                             "UInt64",
                                                             "Half",
                                                             "BFloat16",
                                                             "Float",
                                                             "Double",
                                                             "ComplexHalf",
                                                             "ComplexFloat",
                                                             "ComplexDouble",
                                                             "Float8_e4m3fn",
                                                             "Float8_e5m2",
                                                             "Float8_e4m3fnuz",
                                                             "Float8_e5m2fnuz",
                                                             "Float8_e8m0fnu",
                                                             "QInt8",
                                                             "QUInt8",
                                                             "QInt32",
                                                             "QUInt4x2",
                                                             "QUInt2x4",
                                                             "Float4_e2m1fn_x2",
                                                             "Bits1x8",
                                                             "Bits2x4",
                                                             "Bits4x2",
                                                             "Bits8",
                                                             "Bits16",
                                                             "UInt1",
                                                             "UInt2",
                                                             "UInt3",
                                                             "UInt4",
                                                             "UInt5",
                                                             "UInt6",
                                                             "UInt7",
                                                             "Int1",
                                                             "Int2",
                                                             "Int3",
                                                             "Int4",
                                                             "Int5",
                                                             "Int6",
                                                             "Int7"});
constexpr auto kCppLayouts = std::to_array<std::string_view>(
    {"Strided", "Sparse", "SparseCsr", "SparseCsc", "SparseBsr", "SparseBsc", "Mkldnn", "Jagged"});
constexpr auto kCppMemoryFormats =
    std::to_array<std::string_view>({"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"});

struct Literal {
  bool cpp;

  std::string pick(std::string_view in_cpp, std::string_view in_python) const {
    return std::string(cpp ? in_cpp : in_python);
  }
  template <class Items>
  std::string braced(const Items& items) const {
    return fmt::format("{}{}{}", pick("{", "["), fmt::join(items, ", "), pick("}", "]"));
  }

  std::string operator()(None /*none*/) const { return pick("c10::IValue()", "None"); }
  std::string operator()(bool value) const { return value ? pick("true", "True") : pick("false", "False"); }
  std::string operator()(std::int64_t value) const {
    return cpp && value == std::numeric_limits<std::int64_t>::min() ? "INT64_MIN" : std::to_string(value);
  }
  std::string operator()(double value) const {
    if (std::isnan(value)) return pick("double{NAN}", "torch.nan");
    if (std::isinf(value)) return (value < 0 ? "-" : "") + pick("HUGE_VAL", "torch.inf");
    return describe(value);
  }
  std::string operator()(std::complex<double> value) const {
    return fmt::format("{}({}, {})", pick("c10::complex<double>", "complex"), (*this)(value.real()),
                       (*this)(value.imag()));
  }
  std::string operator()(const std::string& text) const {
    std::string quoted = "\"";
    const bool ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    for (const char c : text) {
      const auto byte = static_cast<unsigned char>(c);
      if (c == '"' || c == '\\') quoted += '\\';
      quoted += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\{:03o}", byte);
    }
    quoted += '"';
    if (!cpp) return ascii ? quoted : fmt::format("b{}.decode(errors=\"surrogateescape\")", quoted);
    return text.find('\0') == std::string::npos ? quoted
                                                : fmt::format("std::string({}, {})", quoted, text.size());
  }
  std::string operator()(const Device& device) const {
    return fmt::format("{}({})", pick("at::Device", "torch.device"), (*this)(device.name));
  }
  std::string operator()(Dtype dtype) const { return named("at::k", kCppDtypes, dtype); }
  std::string operator()(MemoryFormat format) const {
    return named("at::MemoryFormat::", kCppMemoryFormats, format);
  }
  std::string operator()(Layout layout) const {
    return !cpp && layout == Layout::Mkldnn ? "torch._mkldnn" : named("at::k", kCppLayouts, layout);
  }

  std::string named(std::string_view prefix, const auto& cpp_names, auto value) const {
    return fmt::format("{}{}", pick(prefix, "torch."),
                       cpp ? cpp_names.at(static_cast<std::size_t>(value)) : name_of(value));
  }
};

std::string_view cpp_element_type(const List& list) {
  const auto is_number = [](const Value& value) {
    const auto* text = value.get_if<std::string>();
    return value.is_number() || (text != nullptr && parse_non_finite(*text));
  };
  if (std::ranges::all_of(list, &Value::is<std::int64_t>)) return "int64_t";
  if (std::ranges::all_of(list, &Value::is<double>)) return "double";
  if (std::ranges::all_of(list, &Value::is<bool>)) return "bool";
  if (std::ranges::all_of(list, is_number)) return "at::Scalar";
  if (std::ranges::all_of(list, &Value::is<std::string>)) return "std::string";
  if (std::ranges::all_of(list, &Value::is<TensorValue>)) return "at::Tensor";
  return "std::optional<at::Tensor>";
}

/// 0.38 for the float32 that is 0.3799999952316284.
template <class T>
T shortest(T number, Dtype dtype) {
  if constexpr (std::is_floating_point_v<T>) {
    const std::string digits = fmt::format("{}", static_cast<float>(number));
    if (dtype == Dtype::Float32) std::from_chars(digits.data(), digits.data() + digits.size(), number);
  }
  return number;
}

class Writer {
 public:
  Writer(const Call& call, Language language, std::uint64_t seed)
      : literal_{language == Language::Cpp}, seeds_(seed) {
    const auto measure = [&](const TensorValue& tensor) {
      if (tensor.storage.empty()) return;
      Memory& memory = shared_.try_emplace(tensor.storage, Memory{.dtype = tensor.dtype}).first->second;
      memory.bytes = std::max(memory.bytes, bytes_of(tensor));
      memory.widest = std::max(memory.widest, size_of(tensor.dtype));
    };
    for_each_tensor_of(call, measure);
  }

  std::string operator()(const auto& value) { return literal_(value); }

  /// A calls file spells these floats as strings, and hardly an operator takes them as text.
  std::string operator()(const std::string& text) {
    const auto number = parse_non_finite(text);
    return number ? literal_(*number) : literal_(text);
  }

  std::string operator()(const List& list) {
    std::vector<std::string> items;
    for (const Value& element : list) items.push_back(std::visit(*this, element));
    if (!literal_.cpp) return literal_.braced(items);
    const std::string_view type = cpp_element_type(list);
    if (type == "std::optional<at::Tensor>") std::ranges::replace(items, literal_(None{}), "std::nullopt");
    return fmt::format("c10::List<{0}>(std::initializer_list<{0}>{1})", type, literal_.braced(items));
  }

  std::string operator()(const TensorValue& given) {
    TensorValue tensor = given;
    const std::uint64_t seed = seeds_.next();
    if (element_count(tensor.shape) <= kLargeCall) draw_missing_data(tensor, seed);
    std::string name = fmt::format("t{}", tensors_++);
    if (kind_of(tensor.dtype) == DtypeKind::Quantized) {
      declare(name, fmt::format("{}quantize_per_tensor({}, {}, 0, {})", library(),
                                values_of(with_dtype(tensor, Dtype::Float32)), kQuantizedScale,
                                literal_(tensor.dtype)));
    } else if (tensor.layout != Layout::Strided) {
      const bool blocked = tensor.layout == Layout::SparseBsr || tensor.layout == Layout::SparseBsc;
      declare(name, fmt::format("{}.to_{}({})", values_of(tensor),
                                tensor.layout == Layout::SparseCoo ? "sparse" : name_of(tensor.layout),
                                blocked ? literal_.braced(Shape{1, 1}) : ""));
    } else if (tensor.strides || tensor.offset != 0 || tensor.conj || tensor.neg || !tensor.storage.empty()) {
      write_view(name, tensor);
    } else {
      declare(name, values_of(tensor));
    }
    if (tensor.requires_grad) state(name + ".requires_grad_()");
    return name;
  }

  std::vector<std::string> take_statements() { return std::move(statements_); }

 private:
  struct Memory {
    Dtype dtype = Dtype::Float32;
    std::size_t bytes = 0;
    std::size_t widest = 1;
    std::string name;  ///< Empty until it is declared.
  };

  static std::size_t bytes_of(const TensorValue& tensor) {
    return static_cast<std::size_t>(storage_extent(tensor)) * size_of(tensor.dtype);
  }
  std::string library() const { return literal_.pick("at::", "torch."); }
  std::string dtype_argument(Dtype dtype) const { return literal_.pick("", "dtype=") + literal_(dtype); }
  void state(const std::string& statement) { statements_.push_back(statement + literal_.pick(";", "")); }
  void declare(const std::string& name, const std::string& value) {
    state(literal_.pick("const at::Tensor ", "") + name + " = " + value);
  }

  /// Other values of the range that opvet draws from, as spelling out its own would take megabytes. They are
  /// the same each time, and leave the generator alone.
  std::string drawn(const TensorValue& tensor) const {
    const std::string noise = fmt::format(
        "{}arange({}, {}).mul(12.9898).add({}).sin().mul(43758.5453).frac().view({})", library(),
        element_count(tensor.shape), dtype_argument(Dtype::Float64), tensors_, literal_.braced(tensor.shape));
    return holds_integers(tensor.dtype)
               ? fmt::format("{}.gt(0).to({})", noise, literal_(tensor.dtype))
               : fmt::format("({0} * 1.9 + {0}.sign() * 0.1).to({1})", noise, literal_(tensor.dtype));
  }

  /// A contiguous tensor with the logical values.
  std::string values_of(const TensorValue& tensor) const {
    if (kind_of(tensor.dtype) == DtypeKind::Packed) {
      const TensorValue bytes = with_dtype(tensor, size_of(tensor.dtype) == 1 ? Dtype::UInt8 : Dtype::UInt16);
      return fmt::format("{}.view({})", values_of(bytes), literal_(tensor.dtype));
    }
    if (!tensor.data) return drawn(tensor);
    std::vector<std::string> numbers;
    const auto add_all = [&](const auto& data) {
      for (const auto number : data) numbers.push_back(literal_(shortest(number, tensor.dtype)));
    };
    std::visit(add_all, *tensor.data);
    const Dtype wide = holds_integers(tensor.dtype) ? Dtype::Int64 : Dtype::Float64;
    const bool complex = kind_of(tensor.dtype) == DtypeKind::Complex;
    const Dtype made = literal_.cpp || complex || tensor.dtype == Dtype::UInt64 ? wide : tensor.dtype;
    std::string code =
        fmt::format("{}tensor({}{}, {})", library(),
                    literal_.pick(wide == Dtype::Int64 ? "std::vector<int64_t>" : "std::vector<double>", ""),
                    literal_.braced(numbers), dtype_argument(made));
    if (complex)
      code = fmt::format("{}view_as_complex({}.view({}))", library(), code,
                         literal_.braced(Shape{element_count(tensor.shape), 2}));
    if (tensor.shape.size() != 1)
      code += fmt::format(".view({})", literal_.cpp && tensor.shape.empty() ? "at::IntArrayRef()"
                                                                            : literal_.braced(tensor.shape));
    return made == tensor.dtype ? code : fmt::format("{}.to({})", code, literal_(tensor.dtype));
  }

  void write_view(const std::string& name, const TensorValue& tensor) {
    Memory own{tensor.dtype, bytes_of(tensor), size_of(tensor.dtype)};
    Memory& memory = tensor.storage.empty() ? own : shared_.at(tensor.storage);
    if (memory.name.empty()) {
      memory.name = name + "_memory";
      const std::size_t bytes = (memory.bytes + memory.widest - 1) / memory.widest * memory.widest;
      declare(memory.name, fmt::format("{}full({}, {}, {})", library(),
                                       literal_.braced(std::array{bytes / size_of(memory.dtype)}),
                                       holds_integers(memory.dtype) ? 0 : 7, dtype_argument(memory.dtype)));
    }
    const Shape strides = tensor.strides.value_or(contiguous_strides(tensor.shape));
    declare(name, fmt::format("{}{}.as_strided({}, {}, {}){}{}.detach()", memory.name,
                              memory.dtype == tensor.dtype ? "" : ".view(" + literal_(tensor.dtype) + ")",
                              literal_.braced(tensor.shape), literal_.braced(strides), tensor.offset,
                              tensor.conj ? ".conj()" : "", tensor.neg ? "._neg_view()" : ""));
    // copy_ refuses an expanded tensor, so each of its elements is written once.
    Shape once = tensor.shape;
    for (std::size_t d = 0; d < once.size(); ++d)
      once[d] = strides[d] == 0 ? std::min<std::int64_t>(once[d], 1) : once[d];
    const auto narrowed = [&](const Shape& steps) {
      return once == tensor.shape
                 ? ""
                 : fmt::format(".as_strided({}, {})", literal_.braced(once), literal_.braced(steps));
    };
    state(fmt::format("{}{}.copy_({}{})", name, narrowed(strides), values_of(tensor),
                      narrowed(contiguous_strides(tensor.shape))));
  }

  Literal literal_;
  Random seeds_;
  std::map<std::string, Memory> shared_;
  int tensors_ = 0;
  std::vector<std::string> statements_;
};

}  // namespace

CallCode code_of(const Call& call, Language language, std::uint64_t seed) {
  Writer writer(call, language, seed);
  CallCode code;
  for (const Value& value : call.args) code.args.push_back(std::visit(writer, value));
  for (const auto& [name, value] : call.kwargs)
    code.kwargs.emplace_back(literal_of(name, language), std::visit(writer, value));
  code.statements = writer.take_statements();
  return code;
}

std::string literal_of(const Value& value, Language language) {
  const Literal literal{language == Language::Cpp};
  if (const auto* text = value.get_if<std::string>()) return literal(*text);
  Writer writer({}, language, 0);
  return std::visit(writer, value);
}

}  // namespace opvet
