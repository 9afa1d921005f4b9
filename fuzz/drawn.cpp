#include "fuzz/drawn.h"

#include <algorithm>
#include <tuple>

namespace opvet {
namespace {

class RecordingChooser final : public Chooser {
 public:
  RecordingChooser(const std::function<std::uint64_t(std::uint64_t)>& source, Drawn& record)
      : source_(source), record_(record) {}

  std::uint64_t below(std::uint64_t bound) override {
    record_.bounds.push_back(bound);
    return record_.answers.emplace_back(std::min(source_(bound), bound - 1));
  }

 private:
  const std::function<std::uint64_t(std::uint64_t)>& source_;
  Drawn& record_;
};

auto complexity(const Drawn& drawn) {
  std::size_t parts = 0;
  for (const Shape& shape : shapes_of(drawn.call)) parts += shape.size() + 1;
  return std::tuple(element_count(drawn.call), parts, drawn.answers.size(), drawn.answers);
}

}  // namespace

std::optional<Drawn> draw_recorded(Generator& generator, Reach reach,
                                   const std::function<std::uint64_t(std::uint64_t)>& source) {
  Drawn drawn;
  RecordingChooser chooser(source, drawn);
  std::optional<Call> call = generator.draw(chooser, reach);
  if (!call) return std::nullopt;
  drawn.call = *std::move(call);
  return drawn;
}

std::optional<Drawn> redraw(Generator& generator, Reach reach, const Answers& answers) {
  std::size_t next = 0;
  return draw_recorded(generator, reach,
                       [&](std::uint64_t) { return next < answers.size() ? answers[next++] : 0; });
}

bool is_simpler(const Drawn& a, const Drawn& b) { return complexity(a) < complexity(b); }

std::vector<Shape> shapes_of(const Call& call) {
  std::vector<Shape> shapes;
  const auto add = [&](const TensorValue& tensor) { shapes.push_back(tensor.shape); };
  for_each_tensor_of(call, add);
  return shapes;
}

}  // namespace opvet
