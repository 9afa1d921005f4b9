#include "op_registry/spec/spec_set.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "model/embedded_file.h"
#include "model/pattern.h"
#include "model/text.h"
#include "op_registry/registry.h"
#include "op_registry/spec/declared.h"
#include "op_registry/spec/spec_check.h"

namespace opvet {

std::span<const EmbeddedFile> aten_spec_files();

namespace {

bool same_inputs(const OperatorInfo& form, const OperatorInfo& functional) {
  auto inputs =
      form.arguments | std::views::filter([](const Parameter& argument) { return !argument.is_out(); });
  return std::ranges::equal(inputs, functional.arguments, [](const Parameter& a, const Parameter& b) {
    return a.name == b.name && a.type.kind == b.type.kind && a.type.list == b.type.list;
  });
}

/// The operator of which `info` is the `out=` or in-place form, or null.
const OperatorInfo* functional_form(const OperatorInfo& info) {
  if (std::ranges::none_of(info.arguments, &Parameter::written)) return nullptr;
  std::string_view base = info.base_name();
  if (base.ends_with('_') && !base.ends_with("__")) base.remove_suffix(1);
  for (const std::string& name : overloads_of(base)) {
    const OperatorInfo* other = find_operator(name);
    if (other != nullptr && name != info.name && same_inputs(info, *other)) return other;
  }
  return nullptr;
}

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string::npos; }

/// An entry then holds under each name that its Python subject has.
void use_defining_names(SpecFile& file) {
  for (OperatorSpec& entry : file.entries) {
    for (auto& [name, where] : entry.patterns) {
      const OperatorInfo* info = is_python_name(name) && !has_wildcard(name) ? find_operator(name) : nullptr;
      if (info != nullptr) name = info->defined_as;
    }
  }
}

SpecSet with_built_in(std::vector<SpecFile> users) {
  std::vector<SpecFile> files = built_in_specs();
  for (SpecFile& file : users) {
    check_spec(file);
    use_defining_names(file);
    files.push_back(std::move(file));
  }
  return SpecSet(std::move(files));
}

}  // namespace

/// Most patterns are plain names, and looking those up keeps a sweep from matching each against each.
struct SpecSet::Index {
  struct Pattern {
    std::string text;
    std::size_t entry;
  };

  std::vector<std::shared_ptr<const OperatorSpec>> entries;
  std::multimap<std::string, Pattern, std::less<>> by_base_name;
  std::vector<Pattern> globs;

  /// Adds the places in `entries` of those that name the operator.
  void find(const OperatorInfo& info, std::set<std::size_t>& places) const {
    const std::string& name = info.defined_as.empty() ? info.name : info.defined_as;
    const auto consider = [&](const Pattern& pattern) {
      if (matches(pattern.text, name)) places.insert(pattern.entry);
    };
    const auto [first, last] = by_base_name.equal_range(base_name_of(name));
    std::ranges::for_each(std::ranges::subrange(first, last) | std::views::values, consider);
    if (!info.is_python() || info.has_kernel(kFunctionKernel)) std::ranges::for_each(globs, consider);
  }
};

SpecSet::SpecSet(std::vector<SpecFile> files) {
  auto index = std::make_shared<Index>();
  for (SpecFile& file : files) {
    for (OperatorSpec& entry : file.entries) {
      for (const auto& [text, where] : entry.patterns) {
        const Index::Pattern pattern{text, index->entries.size()};
        if (!has_wildcard(text)) {
          index->by_base_name.emplace(base_name_of(text), pattern);
        } else {
          index->globs.push_back(pattern);
        }
      }
      index->entries.push_back(std::make_shared<const OperatorSpec>(std::move(entry)));
    }
  }
  index_ = std::move(index);
}

SpecSet SpecSet::load(const std::vector<std::string>& paths) {
  std::vector<SpecFile> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) files.push_back(parse_spec(read_text_file(path), path));
  return with_built_in(std::move(files));
}

const SpecSet& SpecSet::built_in() {
  static const SpecSet kSpecs = load({});
  return kSpecs;
}

SpecSet SpecSet::from_text(std::string_view text, const std::string& file) {
  return with_built_in({parse_spec(text, file)});
}

Claims SpecSet::claims_for(const OperatorInfo& info) const {
  Claims claims;
  if (!index_) return claims;
  std::set<std::size_t> places;
  index_->find(info, places);
  const OperatorInfo* functional = functional_form(info);
  if (functional != nullptr) index_->find(*functional, places);
  for (const std::size_t place : places) add_claims(claims, index_->entries[place], info);
  // Such a form returns the tensor that it was given, whatever rule the functional one follows.
  if (functional != nullptr) {
    for (OutputClaims& output : claims.outputs) output.dtype.reset();
  }
  return claims;
}

std::shared_ptr<const OperatorSpec> SpecSet::calls_for(const OperatorInfo& info) const {
  std::set<std::size_t> places;
  if (index_) index_->find(info, places);
  for (const std::size_t place : std::views::reverse(places)) {
    const auto& entry = index_->entries[place];
    if (entry->is_meant_for(info) && entry->undescribed(info) == nullptr) return entry;
  }
  return nullptr;
}

std::vector<SpecFile> built_in_specs() {
  std::vector<SpecFile> files;
  for (const auto& [name, text] : aten_spec_files()) {
    files.push_back(parse_spec(text, "specs/aten/" + std::string(name)));
    for (OperatorSpec& entry : files.back().entries) entry.built_in = true;
  }
  return files;
}

}  // namespace opvet
