// Operators in the style of real extension libraries, each with strict preconditions and a plain composite
// body. `strict::` has them under written schemas, and `unnamed::` under inferred ones, whose arguments are
// `_0`, `_1`.
#include <ATen/ATen.h>
#include <torch/library.h>

#include <optional>
#include <string>
#include <vector>

namespace {

using at::Tensor;
using MaybeTensor = const std::optional<Tensor>&;

Tensor box_scores(const Tensor& dets, const Tensor& scores, double threshold) {
  TORCH_CHECK(dets.dim() == 2, "boxes should be a 2d tensor, got ", dets.dim(), "D");
  TORCH_CHECK(dets.size(1) == 4, "boxes should have 4 elements in dimension 1, got ", dets.size(1));
  TORCH_CHECK(scores.dim() == 1, "scores should be a 1d tensor, got ", scores.dim(), "D");
  TORCH_CHECK(dets.size(0) == scores.size(0), "boxes and scores differ in number");
  return (dets.select(1, 2) - dets.select(1, 0)) * scores * threshold;
}

Tensor region_pool(const Tensor& input, const Tensor& rois, double scale, int64_t height, int64_t width) {
  TORCH_CHECK(input.dim() == 4, "input must be NCHW");
  TORCH_CHECK(rois.dim() == 2 && rois.size(1) == 5, "rois must have shape [K, 5]");
  TORCH_CHECK(height > 0 && width > 0, "the pooled size must be positive");
  TORCH_CHECK(input.size(1) % (height * width) == 0, "channels must be a multiple of the pooled area");
  return input.sum() * rois * scale;
}

Tensor deform(const Tensor& input, const Tensor& weight, const Tensor& offset, const Tensor& bias,
              int64_t groups) {
  TORCH_CHECK(input.ndimension() == 4);
  TORCH_CHECK(offset.ndimension() == 4);
  TORCH_CHECK(weight.ndimension() == 4);
  TORCH_CHECK(groups > 0 && weight.size(1) * groups == input.size(1));
  const int64_t expected = 2 * weight.size(2) * weight.size(3);
  TORCH_CHECK(offset.size(1) == expected, "offset.shape[1] is not valid: got: ", offset.size(1),
              " expected: ", expected);
  const std::vector<int64_t> size = {input.size(2) - weight.size(2) + 1, input.size(3) - weight.size(3) + 1};
  TORCH_CHECK(offset.sizes().slice(2) == at::IntArrayRef(size),
              "offset output dims: ", offset.sizes().slice(2),
              " - computed output dims: ", at::IntArrayRef(size));
  TORCH_CHECK(bias.dim() == 1 && bias.size(0) == weight.size(0), "one bias for each output channel");
  return offset * (input.sum() + weight.sum() + bias.sum());
}

Tensor segment(const Tensor& src, const Tensor& index, int64_t dim, std::string reduce) {
  TORCH_CHECK(src.dim() == index.dim(), "Input mismatch");
  TORCH_CHECK(src.sizes() == index.sizes(), "Input mismatch");
  TORCH_CHECK(index.scalar_type() == at::kLong, "expected scalar type Long but found ", index.scalar_type());
  TORCH_CHECK(reduce == "total" || reduce == "halved", "reduce must be 'total' or 'halved', got ", reduce);
  return at::zeros_like(src).scatter_add(dim, index, reduce == "total" ? src : src / 2);
}

Tensor segment_rows(const Tensor& src, const Tensor& indptr) {
  TORCH_CHECK(src.is_floating_point(), "src must be floating point");
  TORCH_CHECK(indptr.dim() == 1 && indptr.scalar_type() == at::kLong, "indptr must be a vector of int64");
  TORCH_CHECK(indptr.numel() > 0 && at::equal(indptr[0], at::zeros_like(indptr[0])),
              "indptr must start at 0");
  TORCH_CHECK(at::equal(indptr[-1], at::full_like(indptr[-1], src.size(0))),
              "indptr must end at the row count");
  return src.sum() * indptr.diff();
}

Tensor transducer(const Tensor& logits, const Tensor& targets, const Tensor& logit_lengths,
                  const Tensor& target_lengths, int64_t blank) {
  TORCH_CHECK(logits.scalar_type() == at::kFloat || logits.scalar_type() == at::kHalf,
              "logits must be float32 or float16 (half) type");
  TORCH_CHECK(targets.scalar_type() == at::kInt, "targets must be int32 type");
  TORCH_CHECK(logit_lengths.scalar_type() == at::kInt, "logit_lengths must be int32 type");
  TORCH_CHECK(target_lengths.scalar_type() == at::kInt, "target_lengths must be int32 type");
  TORCH_CHECK(logits.is_contiguous(), "logits must be contiguous");
  TORCH_CHECK(logits.dim() == 4, "logits must be 4-D (batch, time, target, class)");
  TORCH_CHECK(targets.dim() == 2, "targets must be 2-D (batch, max target length)");
  TORCH_CHECK(logit_lengths.dim() == 1, "logit_lengths must be 1-D");
  TORCH_CHECK(target_lengths.dim() == 1, "target_lengths must be 1-D");
  TORCH_CHECK(targets.size(0) == logits.size(0), "batch dimension mismatch between logits and targets");
  TORCH_CHECK(blank >= 0 && blank < logits.size(-1), "blank must be within [0, logits.shape[-1])");
  TORCH_CHECK(logits.size(2) == targets.size(1) + 1, "output length mismatch");
  return logits.select(-1, blank).sum({1, 2});
}

Tensor add_norm(const Tensor& x, const Tensor& residual, const Tensor& weight, MaybeTensor bias, double eps) {
  TORCH_CHECK(x.dim() == 3, "x must be (batch, seq, hidden)");
  TORCH_CHECK(x.sizes() == residual.sizes(), "x and residual must have the same shape");
  TORCH_CHECK(x.size(-1) % 8 == 0, "the hidden size must be a multiple of 8");
  TORCH_CHECK(weight.dim() == 1 && weight.size(0) == x.size(-1), "weight must be (hidden)");
  TORCH_CHECK(!bias || bias->sizes() == weight.sizes(), "bias must be shaped as weight");
  TORCH_CHECK(eps > 0 && eps < 0.01, "eps must lie in (0, 0.01)");
  const Tensor sum = x + residual;
  return sum * (sum.square().mean(-1, true) + eps).rsqrt() * weight + bias.value_or(at::zeros_like(weight));
}

Tensor rotary(const Tensor& positions, const Tensor& query, const Tensor& cos, int64_t head_size) {
  TORCH_CHECK(positions.scalar_type() == at::kLong && positions.dim() == 1,
              "positions must be a 1-D long tensor");
  TORCH_CHECK(query.dim() == 3, "query must be [tokens, heads, head_size]");
  TORCH_CHECK(query.size(2) == head_size, "head_size ", head_size, " does not match query's ", query.size(2));
  TORCH_CHECK(head_size % 4 == 0, "head_size must be divisible by 4");
  TORCH_CHECK(cos.dim() == 2 && cos.size(1) * 2 == head_size, "cos must be [positions, head_size / 2]");
  TORCH_CHECK(positions.size(0) == query.size(0), "one position for each token");
  return query * cos.index_select(0, positions).repeat({1, 2}).unsqueeze(1);
}

Tensor attend(const Tensor& q, const Tensor& k, const Tensor& v, MaybeTensor mask, double dropout,
              bool causal) {
  TORCH_CHECK(q.scalar_type() == at::kHalf || q.scalar_type() == at::kBFloat16,
              "only fp16 and bf16 are supported");
  TORCH_CHECK(k.dtype() == q.dtype(), "query and key must have the same dtype");
  TORCH_CHECK(v.dtype() == q.dtype(), "query and value must have the same dtype");
  TORCH_CHECK(q.dim() == 4 && k.dim() == 4 && v.dim() == 4, "inputs must have 4 dimensions");
  TORCH_CHECK(q.size(3) == 32 || q.size(3) == 64, "head dimension must be 32 or 64, got ", q.size(3));
  TORCH_CHECK(k.sizes() == v.sizes(), "key and value differ in shape");
  TORCH_CHECK(dropout == 0, "dropout is not supported");
  Tensor scores = q.matmul(k.mT());
  if (mask) {
    TORCH_CHECK(mask->scalar_type() == at::kBool && mask->dim() == 2, "mask must be a boolean matrix");
    scores = scores.masked_fill(*mask, -4);
  }
  return (causal ? scores.tril() : scores).softmax(-1).matmul(v);
}

Tensor packed_linear(const Tensor& x, const Tensor& packed, const Tensor& scales, int64_t group_size,
                     int64_t bits) {
  TORCH_CHECK(bits == 4 || bits == 8, "bits must be 4 or 8");
  TORCH_CHECK(packed.scalar_type() == at::kByte, "the packed weight must be uint8");
  TORCH_CHECK(x.dim() == 2 && packed.dim() == 2 && scales.dim() == 2, "expected matrices");
  TORCH_CHECK(group_size >= 16, "group_size must be at least 16");
  TORCH_CHECK(x.size(1) % group_size == 0, "K = ", x.size(1), " is not divisible by the group size ",
              group_size);
  TORCH_CHECK(packed.size(1) * (8 / bits) == x.size(1), "the packed weight must have ", x.size(1) * bits / 8,
              " columns");
  const std::vector<int64_t> expected = {packed.size(0), x.size(1) / group_size};
  TORCH_CHECK(scales.sizes() == at::IntArrayRef(expected), "scales must have shape ",
              at::IntArrayRef(expected));
  return x.sum(1, true) * scales.sum(1);
}

Tensor normalise_image(const Tensor& image, std::vector<double> mean, std::vector<int64_t> crop) {
  TORCH_CHECK(image.scalar_type() == at::kByte, "Expected a torch.uint8 tensor");
  TORCH_CHECK(image.dim() == 3 && image.size(0) == 3, "image must be 3 x H x W");
  TORCH_CHECK(mean.size() == 3, "mean needs 3 values");
  TORCH_CHECK(crop.size() == 4, "crop must have 4 entries: top, left, height, width");
  TORCH_CHECK(crop[2] > 0 && crop[3] > 0, "the crop is empty");
  return image.narrow(1, crop[0], crop[2]).narrow(2, crop[1], crop[3]) - mean[0];
}

Tensor nearest_points(const Tensor& points, const Tensor& queries, int64_t k) {
  TORCH_CHECK(points.dim() == 3 && points.size(2) == 3);
  TORCH_CHECK(queries.dim() == 3 && queries.size(2) == 3);
  TORCH_CHECK(points.scalar_type() == at::kDouble && queries.scalar_type() == at::kDouble);
  TORCH_CHECK(k >= 3 && k <= points.size(1));
  return (queries.unsqueeze(2) - points.narrow(1, 0, k).unsqueeze(1)).square().sum(-1);
}

Tensor blend(std::vector<Tensor> layers, const Tensor& weights) {
  TORCH_CHECK(layers.size() >= 3, "at least three layers are needed");
  TORCH_CHECK(weights.dim() == 1 && weights.size(0) == std::ssize(layers), "expected ", layers.size(),
              " weights");
  return at::stack(layers, -1).mul(weights).sum(-1);
}

/// Calls `define(name, arguments, function)` for each operator.
template <class Define>
void define_all(Define define) {
  define("box_scores", "Tensor dets, Tensor scores, float threshold", box_scores);
  define("region_pool", "Tensor input, Tensor rois, float scale, int height, int width", region_pool);
  define("deform", "Tensor input, Tensor weight, Tensor offset, Tensor bias, int groups", deform);
  define("segment", "Tensor src, Tensor index, int dim, str reduce", segment);
  define("segment_rows", "Tensor src, Tensor indptr", segment_rows);
  define("transducer",
         "Tensor logits, Tensor targets, Tensor logit_lengths, Tensor target_lengths, int blank", transducer);
  define("add_norm", "Tensor x, Tensor residual, Tensor weight, Tensor? bias, float eps", add_norm);
  define("rotary", "Tensor positions, Tensor query, Tensor cos, int head_size", rotary);
  define("attend", "Tensor q, Tensor k, Tensor v, Tensor? mask, float dropout, bool causal", attend);
  define("packed_linear", "Tensor x, Tensor packed, Tensor scales, int group_size, int bits", packed_linear);
  define("normalise_image", "Tensor image, float[] mean, int[] crop", normalise_image);
  define("nearest_points", "Tensor points, Tensor queries, int k", nearest_points);
  define("blend", "Tensor[] layers, Tensor weights", blend);
}

}  // namespace

TORCH_LIBRARY(strict, m) {
  define_all([&](const std::string& name, const std::string& arguments, auto* function) {
    m.def((name + "(" + arguments + ") -> Tensor").c_str(), function);
  });
}

TORCH_LIBRARY(unnamed, m) {
  define_all([&](const char* name, const char*, auto* function) { m.def(name, function); });
}
