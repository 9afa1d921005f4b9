// Executing on the device under test. The checks hold CPU tensors, whose memory they can read. Each storage
// that crosses over gets a twin on the other side with the same bytes, so layouts, aliases and writes carry
// over in both directions. The twins are brought into step before and after each execution.
#pragma once

#include <ATen/Context.h>

#include "checker/run/trial.h"

namespace opvet {

/// An execution's tensors on the device. Gradients and tangents flow through the copies.
class Transfer {
 public:
  Transfer(Tensors originals, c10::Device device);

  const Tensors& tensors() const { return copies_; }

  /// The outputs on CPU. The originals take on any change that was made to their copies' shapes and versions.
  Outputs back(Outputs outputs) const;

 private:
  Tensors originals_;
  Tensors copies_;
  std::vector<std::int64_t> versions_;
};

/// A plain copy. A lazy backend's fallback can return CPU tensors in wrappers, which this takes off.
at::Tensor copied_to(c10::Device device, const at::Tensor& tensor);

/// `attempt` calls these within its scope. The second waits for the device.
void start_on_device(const Trial& trial);
void finish_on_device(const Trial& trial);

/// An accelerator reports a fault late, and then stays broken. This tells the monitor if it has.
void expect_sound_device(const Trial& trial);

/// While it lives, a GPU multiplies float32 in float32. cuDNN would use TF32, which has 10 bits of mantissa.
class FullPrecision {
 public:
  explicit FullPrecision(const Settings& settings);
  ~FullPrecision();
  FullPrecision(const FullPrecision&) = delete;
  FullPrecision& operator=(const FullPrecision&) = delete;

 private:
  std::optional<at::NoTF32Guard> in_matmuls_;
  bool was_allowed_in_cudnn_ = false;
};

}  // namespace opvet
