#include "op_registry/generator/hints.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <utility>

#include "model/text.h"
#include "op_registry/generator/vocabulary.h"

namespace opvet {
namespace {

constexpr std::int64_t kLargestHint = 1024;
constexpr std::size_t kLongestError = 400;

template <class T>
using Meaning = std::pair<std::string_view, T>;

constexpr std::array<Meaning<Dtype>, 17> kDtypeWords = {{
    {"long klong int64_t kint64 longtensor integer integers integral index indices", Dtype::Int64},
    {"int kint int32_t kint32 inttensor", Dtype::Int32},
    {"bool kbool boolean booltensor mask", Dtype::Bool},
    {"byte kbyte uint8_t kuint8 ku8 bytetensor unsigned", Dtype::UInt8},
    {"char kchar int8_t kint8", Dtype::Int8},
    {"short kshort int16_t kint16", Dtype::Int16},
    {"half khalf kfloat16 fp16", Dtype::Float16},
    {"kbfloat16 bf16", Dtype::BFloat16},
    {"float kfloat kfloat32 fp32 floating is_floating_point", Dtype::Float32},
    {"double kdouble kfloat64 fp64", Dtype::Float64},
    {"complex complexfloat kcomplexfloat is_complex", Dtype::Complex64},
    {"complexdouble kcomplexdouble", Dtype::Complex128},
    {"quantized is_quantized kquint8 quantizedcpu qtensor quantizer", Dtype::QUInt8},
    {"kqint8", Dtype::QInt8},
    {"fp8 float8 e4m3 kfloat8_e4m3fn", Dtype::Float8E4M3FN},
    {"e5m2 kfloat8_e5m2", Dtype::Float8E5M2},
    {"kuint64", Dtype::UInt64},
}};

constexpr std::array<Meaning<Layout>, 6> kLayoutWords = {{
    {"sparse coo is_sparse sparsecpu coordinate", Layout::SparseCoo},
    {"csr sparsecsr sparsecsrcpu compressed row", Layout::SparseCsr},
    {"csc sparsecsc column", Layout::SparseCsc},
    {"bsr sparsebsr", Layout::SparseBsr},
    {"bsc sparsebsc", Layout::SparseBsc},
    {"mkldnn is_mkldnn mkldnncpu", Layout::Mkldnn},
}};

constexpr std::array<Meaning<Filling>, 12> kFillWords = {{
    {"positive negative nonnegative greater", Filling::Positive},
    {"between probability probabilities range", Filling::Unit},
    {"greater least", Filling::AboveOne},
    {"range bounds bound", Filling::Zeros},
    {"range bounds index indices", Filling::Index},
    {"positive greater zero pivots", Filling::Ones},
    {"sorted increasing ascending monotonic monotonically decreasing", Filling::Sorted},
    {"offsets offset indptr ptr start end last first decreasing monotonic", Filling::Offsets},
    {"length lengths decreasing descending", Filling::Lengths},
    {"sum add total", Filling::Parts},
    {"sum normalized simplex", Filling::Simplex},
    {"definite symmetric hermitian singular invertible", Filling::Matrix},
}};

constexpr std::array<Meaning<std::int64_t>, 7> kNumberWords = {{
    {"zero scalar", 0},
    {"one single vector flat", 1},
    {"two matrix matrices pair pairs even", 2},
    {"three batch batched odd rgb chw hwc", 3},
    {"four nchw nhwc", 4},
    {"five ncdhw", 5},
    {"six", 6},
}};

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Takes one identifier, one number or one other character off the front.
std::string_view take_token(std::string_view& text) {
  std::size_t end = 1;
  const bool after_sign = text.size() > 1 && text[0] == '-' && is_digit(text[1]);
  if (is_letter(text[0])) {
    while (end < text.size() && (is_letter(text[end]) || is_digit(text[end]))) ++end;
  } else if (is_digit(text[0]) || after_sign) {
    double number = 0;
    end = std::max<std::size_t>(
        std::from_chars(text.data(), text.data() + text.size(), number).ptr - text.data(), 1);
  }
  const std::string_view token = text.substr(0, end);
  text.remove_prefix(end);
  return token;
}

std::optional<double> number_in(std::string_view token) {
  double number = 0;
  if (token.empty() || is_letter(token[0])) return std::nullopt;
  if (std::from_chars(token.data(), token.data() + token.size(), number).ec != std::errc{})
    return std::nullopt;
  return number;
}

/// Without the advice that TORCH_CHECK and the dispatcher append.
std::string_view essence(std::string_view error) {
  for (const std::string_view tail : {", but got false", " (Could this error", "This could be because"}) {
    error = error.substr(0, error.find(tail));
  }
  return error.substr(0, kLongestError);
}

template <class T, std::size_t N>
void look_up(const std::array<Meaning<T>, N>& table, std::string_view word, std::vector<T>& found) {
  for (const auto& [words, meaning] : table) {
    if (among(word, words)) found.push_back(meaning);
  }
}

std::vector<Dtype> dtypes_named(std::string_view word) {
  std::vector<Dtype> dtypes;
  look_up(kDtypeWords, word, dtypes);
  if (const auto dtype = parse_dtype(word); dtype && dtypes.empty()) dtypes.push_back(*dtype);
  return dtypes;
}

void read_shapes(std::string_view text, Hints& hints) {
  for (std::size_t open = text.find_first_of("[("); open != std::string_view::npos;
       open = text.find_first_of("[(", open + 1)) {
    std::string_view inside = text.substr(open + 1, text.find_first_of("])", open) - open - 1);
    const bool call = text[open] == '(' && open > 0 && is_letter(text[open - 1]);
    if (call || inside.empty() || inside.size() > 80) continue;
    Shape shape;
    while (!inside.empty()) {
      const std::size_t comma = std::min(inside.find(','), inside.size());
      const double size = number_in(trim(inside.substr(0, comma))).value_or(-1);
      shape.push_back(size >= 1 && size <= kLargestHint ? static_cast<std::int64_t>(size) : -1);
      inside.remove_prefix(std::min(comma + 1, inside.size()));
    }
    if (std::ssize(shape) > kMaxDrawnRank + 1) continue;
    hints.ranks.push_back(std::ssize(shape));
    hints.shapes.push_back(std::move(shape));
  }
}

void read_number(double number, std::string_view rest, Hints& hints) {
  if (std::abs(number) > kLargestHint) return;
  hints.floats.push_back(number);
  if (number != std::floor(number)) return;
  const auto integer = static_cast<std::int64_t>(number);
  hints.integers.push_back(integer);
  if (integer < 0 || integer > kMaxDrawnRank + 1) return;
  const bool is_rank = rest.starts_with('d') || rest.starts_with("-d") || rest.starts_with(" dim");
  hints.ranks.insert(hints.ranks.end(), is_rank ? 4 : 1, integer);
  hints.about_rank = hints.about_rank || is_rank;
}

void read_topics(const std::vector<std::string>& words, Hints& hints) {
  const auto has = [&](std::string_view list) { return any_among(words, list); };
  hints.about_rank =
      hints.about_rank || !hints.shapes.empty() ||
      has("dim dims ndim dimension dimensions dimensional dimensionality ndimension rank matrix "
          "matrices vector shape");
  hints.about_size = has(
      "size sizes shape shapes numel elements element match mismatch divisible multiple even odd channels "
      "columns rows equal same length dimension square width height small large");
  hints.about_dtype = !hints.dtypes.empty() || has("dtype dtypes type types scalar_type implemented");
  hints.about_length = has("length list empty number many few len tuple ints values entries contain");
  hints.about_absence =
      has("none defined undefined provided specified specify required requires has_value given");
  hints.about_range =
      has("range positive negative greater less between least most bounds invalid zero exceed");
  hints.about_strides = has("contiguous is_contiguous channels_last channelslast stride strides col_major");
  hints.about_boxes = has("roi rois box boxes bboxes dets");
}

}  // namespace

Hints read_hints(std::string_view error, const Sketch& sketch) {
  Hints hints;
  const std::string text = lower_case(essence(error));
  std::vector<std::string> words;
  std::string_view previous;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view token = take_token(rest);
    const std::optional<double> number = number_in(token);
    if (number && previous == "#" && *number >= 1 && *number <= static_cast<double>(sketch.size())) {
      hints.arguments.push_back(static_cast<std::size_t>(*number) - 1);
    } else if (number) {
      read_number(*number, rest, hints);
    } else if (is_letter(token[0]) && (token != "scalar" || !rest.starts_with(" type"))) {
      words.emplace_back(token);
    }
    previous = token;
  }
  for (const std::string& word : words) {
    for (const Dtype dtype : dtypes_named(word)) hints.dtypes.push_back(dtype);
    look_up(kLayoutWords, word, hints.layouts);
    look_up(kFillWords, word, hints.fills);
    look_up(kNumberWords, word, hints.integers);
    look_up(kNumberWords, word, hints.ranks);
  }
  for (std::size_t i = 0; i < sketch.size(); ++i) {
    std::string name = lower_case(sketch[i].parameter->name);
    const auto mentions = [&](std::string_view word) {
      return std::ranges::find(words, word) != words.end();
    };
    bool is_named = mentions(name) || mentions(name + "s") || mentions(name + "_t") || mentions(name + "_") ||
                    (name == "self" && mentions("input"));
    if (name.find('_', 1) != std::string::npos) {
      std::ranges::replace(name, '_', ' ');
      is_named = is_named || text.find(name) != std::string::npos;
    }
    if (is_named) hints.arguments.push_back(i);
    if (const auto* string = sketch[i].value.get_if<std::string>()) {
      hints.about_string = hints.about_string || is_named || mentions(lower_case(*string)) ||
                           text.find_first_of("'\"") != std::string::npos;
      hints.choices = stated_choices(essence(error));
    }
  }
  read_shapes(text, hints);
  read_topics(words, hints);
  return hints;
}

std::string gist_of(std::string_view error, const Sketch& sketch) {
  std::string text = lower_case(essence(error));
  // A check without a message quotes its own source, and nothing of the call.
  if (text.ends_with("to be true")) return text;
  const auto echoes = [&](std::string_view token) {
    return std::ranges::any_of(sketch, [&](const Part& part) {
      const auto* string = part.value.get_if<std::string>();
      return string != nullptr && lower_case(*string) == token;
    });
  };
  std::string gist;
  bool reporting = false;  // Past the point where the error turns from what it wants to what it got.
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view token = take_token(rest);
    if (is_digit(token.back()) && !is_letter(token[0]) && rest.starts_with('x'))
      rest.remove_prefix(1);  // 2x3
    if (!is_letter(token[0]) || echoes(token)) continue;
    reporting = reporting || among(token, "but got found implemented same unsupported");
    if (reporting && !dtypes_named(token).empty()) continue;
    gist += token;
    gist += ' ';
  }
  return gist;
}

}  // namespace opvet
