#include "checker/variants/dtypes.h"

#include <algorithm>
#include <map>

#include "checker/variants/combination.h"
#include "checker/variants/retype.h"
#include "checker/variants/values.h"

namespace opvet {
namespace {

using enum Dtype;
using Values = std::vector<Value>;

constexpr std::int64_t kTurns = 6;

const Parameter& parameter_of(const Trial& trial, const Slot& slot) {
  return trial.info().arguments[slot.argument];
}
Dtype dtype_at(const Trial& trial, const Slot& slot) { return tensor_at(trial.values(), slot).dtype; }

/// An index, a mask or a quantized tensor: it may change width, but never kind.
bool keeps_kind(const Trial& trial, const Slot& slot) {
  const Dtype dtype = dtype_at(trial, slot);
  const std::string& name = parameter_of(trial, slot).name;
  return is_encoded(dtype) || trial.subject().claims.argument(name).keeps_dtype ||
         (!is_inexact(dtype) && is_index_name(name));
}

/// The dtype that the call computes in: that of its first floating input, else of its first input.
std::optional<Dtype> lead_dtype(const Trial& trial) {
  std::optional<Dtype> lead;
  for (const Slot& slot : trial.slots()) {
    if (keeps_kind(trial, slot) || (slot.is_out && lead)) continue;
    if (is_inexact(dtype_at(trial, slot))) return dtype_at(trial, slot);
    lead = lead.value_or(dtype_at(trial, slot));
  }
  return lead;
}

/// What a tensor of dtype `own` becomes when `lead` becomes `target`. A complex partner of a real lead stays
/// complex, at the new precision, and so does a real partner of a complex one.
Dtype follower(Dtype own, Dtype lead, Dtype target) {
  if (!is_inexact(own) || kind_of(own) == kind_of(lead)) return target;
  if (kind_of(own) == DtypeKind::Complex)
    return target == Float32 ? Complex64 : target == Float64 ? Complex128 : target;
  return target == Complex64 ? Float32 : target == Complex128 ? Float64 : target;
}

bool broadcast(const Shape& a, const Shape& b) {
  return std::equal(a.rbegin(), a.rbegin() + static_cast<std::ptrdiff_t>(std::min(a.size(), b.size())),
                    b.rbegin(), [](std::int64_t x, std::int64_t y) { return x == y || x == 1 || y == 1; });
}

class Deriver {
 public:
  Deriver(const Trial& trial, const TryVariant& attempt)
      : trial_(trial), attempt_(attempt), thorough_(is_thorough(trial)) {
    const auto& slots = trial.slots();
    for (std::size_t i = 0; i < slots.size(); ++i) {
      // The ends of a list stand for all of it.
      const bool last = i + 1 == slots.size() || slots[i + 1].argument != slots[i].argument;
      if (slots[i].element > 0 && !last) continue;
      varied_.push_back(&slots[i]);
      if (!slots[i].is_out && !keeps_kind(trial, slots[i])) data_.push_back(&slots[i]);
    }
  }

  void derive() {
    find_reach();
    vary_all();
    if (trial_.slots().size() > 1) vary_each();
    vary_numbers();
    vary_dtype_arguments();
    vary_default_dtype();
    if (is_elementwise()) vary_rank();
  }

 private:
  /// Whether the variant was accepted; true as well if it is not this call's turn.
  template <class Make>
  bool offer(Change change, const Make& make, std::optional<Dtype> default_dtype = {}) {
    if (!is_due(trial_, offered_[change]++, kTurns)) return true;
    Context context = trial_.call().context;
    if (default_dtype) context.default_dtype = default_dtype;
    return attempt_(change, make(), context);
  }

  Values uniform(std::optional<Dtype> dtype) const {
    return dtype ? with_uniform_dtype(trial_, *dtype, reaching_) : trial_.values();
  }

  /// `dtype` in the slot, and `rest`, if given, on all other arguments.
  Values mixed(const Slot& slot, Dtype dtype, std::optional<Dtype> rest = {}) const {
    Values values = uniform(rest);
    TensorValue& tensor = tensor_at(values, slot) = tensor_at(trial_.values(), slot);
    retype(tensor, dtype);
    return values;
  }

  /// Integers beside floats are data, not indices, if the operator takes floats in their place.
  void find_reach() {
    const auto lead = lead_dtype(trial_);
    const auto exact = [&](const Slot* slot) { return !is_inexact(dtype_at(trial_, *slot)); };
    if (!lead || !is_inexact(*lead) || std::ranges::none_of(data_, exact)) return;
    if (attempt_(Change::Uniform, with_uniform_dtype(trial_, *lead, Reaching::Integers),
                 trial_.call().context)) {
      reaching_ = Reaching::Integers;
    } else {
      std::erase_if(data_, exact);
    }
  }

  void vary_all() {
    const auto all = [&](Dtype dtype) { return offer(Change::Uniform, [&] { return uniform(dtype); }); };
    for (const Dtype dtype : {Float32, Float64, Int64, Int32, Float16, BFloat16, Complex64, Bool, UInt8, Int8,
                              Int16, Complex128}) {
      all(dtype);
    }
    if (!thorough_) return;
    if (all(UInt16)) std::ranges::for_each(std::array{UInt32, UInt64}, all);
    if (all(Float8E4M3FN)) all(Float8E5M2);
  }

  void vary_each() {
    for (const Slot* slot : varied_) {
      const auto one = [&](Dtype dtype, std::optional<Dtype> rest = {}) {
        return offer(Change::Mixed, [&] { return mixed(*slot, dtype, rest); });
      };
      const Dtype own = dtype_at(trial_, *slot);
      if (is_encoded(own)) continue;
      if (slot->is_out) {
        for (const Dtype dtype : {Float64, Int64, Float32}) one(dtype);
      } else if (std::ranges::find(data_, slot) == data_.end()) {
        one(own == Bool       ? UInt8
            : own == Int64    ? Int32
            : own == Float64  ? Float32
            : is_inexact(own) ? Float64
                              : Int64);
      } else {
        // The first call may have lacked an optional tensor, so it doesn't wait for its turn.
        if (!thorough_ && parameter_of(trial_, *slot).type.optional) {
          attempt_(Change::Mixed, mixed(*slot, Float64), trial_.call().context);
        }
        int accepted = 0;
        for (const Dtype dtype : {own == Float64 ? Float32 : Float64, own == BFloat16 ? Float32 : BFloat16,
                                  own == Int64 ? Float32 : Int64}) {
          accepted += static_cast<int>(one(dtype));
        }
        if (data_.size() > 2) accepted += static_cast<int>(one(Float32, BFloat16));
        if (accepted == 0) continue;
        for (const Dtype dtype : {Float16, Complex64, Bool}) one(dtype);
        if (data_.size() > 1) one(Int64, Int32);
        if (data_.size() > 1 && slot == data_.front()) one(Float16, BFloat16);
      }
    }
  }

  /// A number decides the result only beside tensors of a lower kind, so those are tried too.
  void vary_numbers() {
    for (std::size_t i = 0; i < trial_.values().size(); ++i) {
      if (!holds_numbers(i)) continue;
      const auto one = [&](Dtype kind, std::optional<Dtype> tensors,
                           std::optional<Dtype> default_dtype = {}) {
        const auto make = [&] {
          Values values = uniform(tensors);
          retype_numbers(values[i], kind);
          return values;
        };
        offer(Change::Number, make, default_dtype);
      };
      for (const Dtype kind : {Float64, Int64, Bool, Complex128}) one(kind, {});
      for (const Dtype kind : {Float64, Int64}) one(kind, Int32);
      one(Int64, Bool);
      one(Float64, Int32, Float64);
    }
  }

  void vary_dtype_arguments() {
    for (std::size_t i = 0; i < trial_.values().size(); ++i) {
      const Type& type = trial_.info().arguments[i].type;
      if (type.kind != TypeKind::Dtype || type.list) continue;
      const auto one = [&](const Value& given, std::optional<Dtype> tensors) {
        offer(Change::DtypeArgument, [&] {
          Values values = uniform(tensors);
          values[i] = given;
          return values;
        });
      };
      for (const Dtype dtype : {Float64, Int32, Float16, Complex64, Bool}) one(dtype, {});
      one(Float32, Int32);
      if (!type.optional) continue;
      one(None{}, {});
      one(None{}, Int32);
    }
  }

  void vary_default_dtype() {
    const Dtype other = trial_.call().context.default_dtype == Float64 ? Float32 : Float64;
    offer(Change::DefaultDtype, [&] { return uniform({}); }, other);
    offer(Change::DefaultDtype, [&] { return uniform(Int64); }, other);
  }

  /// A 0-dim tensor outranks the others only with a higher kind of dtype, not with a wider one.
  void vary_rank() {
    const auto can_shrink = [&](const Slot& slot) {
      const TensorValue& tensor = tensor_at(trial_.values(), slot);
      return element_count(tensor.shape) > 0 && tensor.layout == Layout::Strided;
    };
    for (const Slot* slot : data_) {
      if (data_.size() == 1 || slot->written || !can_shrink(*slot)) continue;
      for (const Dtype rest : {Float32, Int32}) {
        offer(Change::ZeroDim, [&] {
          Values values = mixed(*slot, Float64, rest);
          make_zero_dim(tensor_at(values, *slot));
          return values;
        });
      }
    }
    if (data_.empty() || !std::ranges::all_of(trial_.slots(), can_shrink)) return;
    for (const Dtype first : {dtype_at(trial_, *data_.front()), Float16}) {
      offer(Change::ZeroDim, [&] {
        Values values = mixed(*data_.front(), first);
        for (const Slot& slot : trial_.slots()) make_zero_dim(tensor_at(values, slot));
        return values;
      });
    }
  }

  bool holds_numbers(std::size_t argument) const {
    const Value& value = trial_.values()[argument];
    const auto* list = value.get_if<List>();
    return promotes_numbers(trial_.info().arguments[argument]) &&
           (list == nullptr || list->empty() ? value : list->front()).is_number();
  }

  /// Where the inputs' shapes don't broadcast, they mean something, and a 0-dim tensor is just a wrong call.
  bool is_elementwise() const {
    for (const Slot& a : trial_.slots()) {
      for (const Slot* b : data_) {
        const Shape& shape = tensor_at(trial_.values(), *b).shape;
        if (!a.is_out && !broadcast(tensor_at(trial_.values(), a).shape, shape)) return false;
      }
    }
    return true;
  }

  const Trial& trial_;
  const TryVariant& attempt_;
  bool thorough_;
  Reaching reaching_ = Reaching::Data;
  std::vector<const Slot*> varied_;
  std::vector<const Slot*> data_;  ///< Those of `varied_` that are inputs and may take any dtype.
  std::map<Change, std::int64_t> offered_;
};

}  // namespace

void derive_variants(const Trial& trial, const TryVariant& attempt) { Deriver(trial, attempt).derive(); }

std::vector<Value> with_uniform_dtype(const Trial& trial, Dtype dtype, Reaching reaching) {
  Values values = trial.values();
  const std::optional<Dtype> lead = lead_dtype(trial);
  if (!lead) return values;
  for (const Slot& slot : trial.slots()) {
    TensorValue& tensor = tensor_at(values, slot);
    if (keeps_kind(trial, slot)) {
      if (is_inexact(tensor.dtype) && kind_of(tensor.dtype) == kind_of(dtype)) retype(tensor, dtype);
    } else if (slot.is_out && !is_inexact(tensor.dtype)) {
      if (tensor.dtype == *lead) retype(tensor, dtype);
    } else if (!is_inexact(*lead)) {
      if (!slot.is_out || is_inexact(dtype)) retype(tensor, dtype);
    } else if (is_inexact(tensor.dtype) || reaching == Reaching::Integers) {
      retype(tensor, follower(tensor.dtype, *lead, dtype));
    }
  }
  for (Value& value : values) {
    if (auto* given = value.get_if<Dtype>(); given != nullptr && *given == *lead) *given = dtype;
  }
  return values;
}

std::vector<Value> without_mix(const Trial& trial, Dtype dtype, Reaching reaching) {
  std::vector<Value> values = with_uniform_dtype(trial, dtype, reaching);
  for (std::size_t i = 0; i < values.size(); ++i) {
    for_each_tensor(values[i], [&](TensorValue& tensor) {
      if (is_inexact(tensor.dtype)) retype(tensor, dtype);
    });
    if (values[i].is<Dtype>()) values[i] = dtype;
    const auto* list = values[i].get_if<List>();
    const Value& number = list == nullptr || list->empty() ? values[i] : list->front();
    if (promotes_numbers(trial.info().arguments[i]) &&
        (number.is<bool>() || number.is<std::complex<double>>())) {
      retype_numbers(values[i], Dtype::Float64);
    }
  }
  return values;
}

const Slot* first_floating_input(const Trial& trial) {
  for (const Slot& slot : trial.slots()) {
    if (!slot.is_out && kind_of(tensor_at(trial.values(), slot).dtype) == DtypeKind::Floating) return &slot;
  }
  return nullptr;
}

}  // namespace opvet
