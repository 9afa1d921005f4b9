#include "op_registry/generator/roles.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>
#include "model/text.h"

namespace opvet {
namespace {

/// The first row that matches wins.
struct Naming {
  Role role;
  std::string_view last_words;
  std::string_view any_words;
};

constexpr std::array kTensorNames = {
    Naming{Role::Offsets, "offsets indptr ptr rowptr colptr", "cu crow ccol compressed"},
    Naming{Role::Lengths, "lengths lens seqlens counts repeats sizes", ""},
    Naming{Role::Index,
           "index indices idx idxs inds ids id label labels positions perm permutation sorter mapping", ""},
    Naming{Role::Mask, "mask condition cond", ""},
    Naming{Role::Boxes, "boxes box bboxes dets rois", ""},
    Naming{Role::Scale, "var variance scale scales rstd invstd", ""},
    Naming{Role::Channel, "weight bias gamma beta point points scores", "running"},
};

constexpr std::array kIntegerNames = {
    Naming{Role::Size, "", "embed hidden rotary rot feature features model"},
    Naming{Role::Count, "heads head groups group stride strides dilation dilations step",
           "stride dilation layers"},
    Naming{Role::Size, "", "head"},
    Naming{Role::Padding, "level", "pad padding correction"},
    Naming{Role::Count, "", "sparse"},
    Naming{Role::Padding, "", "dense num"},
    Naming{Role::Dim, "dim dims axis axes dimension destination source", "dims"},
    Naming{Role::Choice, "mode reduction type kind method algorithm normalization activation", ""},
    Naming{Role::Low, "min low from point", ""},
    Naming{Role::High, "max high to end", ""},
    Naming{Role::Shift, "offset diagonal shift shifts index idx start decimals", ""},
    Naming{Role::Size, "size sizes shape length len width height channels n bins steps classes factor", ""},
};

constexpr std::array kFloatNames = {
    Naming{Role::Epsilon, "eps epsilon tol atol rtol rcond", ""},
    Naming{Role::Dropout, "", "dropout"},
    Naming{Role::Low, "low lower lo from start", "min"},
    Naming{Role::High, "high upper hi to end", "max"},
};

Role match(std::span<const Naming> table, const std::vector<std::string>& words) {
  for (const Naming& row : table) {
    if (among(words.back(), row.last_words) || any_among(words, row.any_words)) return row.role;
  }
  return Role::Unknown;
}

Role integer_role(const std::vector<std::string>& words) {
  const Role role = match(kIntegerNames, words);
  if (words.front() == "num" && role == Role::Padding && words.back() != "dims") return Role::Size;
  return role == Role::Padding && words.back() == "idx" ? Role::Shift : role;
}

}  // namespace

Role role_of(const OperatorInfo& info, const Parameter& parameter) {
  if (parameter.is_out() && info.is_aten()) return Role::Resized;
  const std::vector<std::string> words = words_of(parameter.name);
  if (words.empty()) return Role::Unknown;
  if (parameter.name == "weight" &&
      any_among(words_of(info.base_name()), "linear matmul mm gemm conv convolution")) {
    return Role::Unknown;
  }
  switch (parameter.type.kind) {
    case TypeKind::Tensor: return match(kTensorNames, words);
    case TypeKind::Int: return integer_role(words);
    case TypeKind::Float:
    case TypeKind::Scalar: return match(kFloatNames, words);
    case TypeKind::Bool: return any_among(words, "pin pinning unsafe assume") ? Role::Fixed : Role::Unknown;
    default: return Role::Unknown;
  }
}

std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char previous = 0;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) {
      if (std::isalpha(previous) == 0 || (std::isupper(c) != 0 && std::islower(previous) != 0))
        words.emplace_back();
      words.back() += to_lower(static_cast<char>(c));
    }
    previous = c;
  }
  return words;
}

bool any_among(const std::vector<std::string>& words, std::string_view list) {
  return std::ranges::any_of(words, [&](const std::string& word) { return among(word, list); });
}

bool is_anonymous(const Parameter& parameter) { return words_of(parameter.name).empty(); }

}  // namespace opvet
