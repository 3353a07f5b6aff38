#include "engine/python/routines/draws.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include <functional>
#include "engine/python/execution/call_context.h"

namespace jitscope::python::draws {
namespace {

using Numbers = Distribution::Numbers;

constexpr int64_t bytes_per_number = 8;

/// Keeps other threads from a generator. While we have the interpreter, none can begin a draw, so for a short
/// one it is enough to have seen that none is in the middle of one.
class Turn {
 public:
  Turn(CallContext& context, PyObject* generator, bool is_long) : context_(context) {
    if (!is_long && context.free_generator == generator &&
        context.turn_of_generator == context.interpreter.turn()) {
      return;
    }
    py::object lock = py::handle(generator).attr("_bit_generator").attr("lock");
    is_ours = py::bool_(lock.attr("acquire")(false));
    if (!is_ours) return;
    if (is_long) {
      lock_ = std::move(lock);
      context.interpreter.step_aside();
      return;
    }
    lock.attr("release")();
    context.free_generator = generator;
    context.turn_of_generator = context.interpreter.turn();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    if (!lock_) return;
    context_.interpreter.step_back_in();
    Py_XDECREF(PyObject_CallMethod(lock_.ptr(), "release", nullptr));
  }

  bool is_ours = true;

 private:
  CallContext& context_;
  py::object lock_;
};

/// `Body` takes the operands and a BitSource, and gives false to decline.
template <class Body>
class DrawRoutine final : public Routine {
 public:
  DrawRoutine(std::string_view its_name, const Generator& generator, SourceLayout layout, Body body)
      : Routine(std::string(its_name), Effect::outside),
        generator_(generator),
        layout_(layout),
        body_(body) {}

  [[nodiscard]] bool run(const RoutineCall& call) const override {
    constexpr int64_t most_under_the_lock = 2000;
    PyObject* object = CallContext::of(call).slots[generator_.slot];
    const BitSource source = layout_.in(object);
    if (!generator_.is_shared) return body_(call, source);
    const Turn turn(CallContext::enter(call), object,
                    call.count(call.operands.size() - 1) > most_under_the_lock);
    return turn.is_ours && body_(call, source);
  }

 private:
  Generator generator_;
  SourceLayout layout_;
  Body body_;
};

/// A call for a routine's body to be tried on: each operand is a vector of eight-byte numbers, or a scalar.
class TrialCall {
 public:
  template <class Number>
  void add(std::vector<Number> numbers, bool is_scalar = false) {
    const std::vector<uint64_t>& own = buffers_.emplace_back(numbers.size());
    memory_.push_back(reinterpret_cast<char*>(buffers_.back().data()));
    std::memcpy(memory_.back(), numbers.data(), own.size() * bytes_per_number);
    operands_.push_back(
        {.layout = is_scalar ? Layout{} : dense_layout({std::ssize(own)}, bytes_per_number, {0}),
         .root = static_cast<ValueId>(operands_.size())});
  }
  [[nodiscard]] RoutineCall call() const { return {operands_, memory_.data()}; }
  [[nodiscard]] bool ends_with(py::handle array) const {
    const size_t bytes = buffers_.back().size() * bytes_per_number;
    return PyArray_CheckExact(array.ptr()) && std::cmp_equal(PyArray_NBYTES(as_array(array)), bytes) &&
           std::memcmp(PyArray_DATA(as_array(array)), memory_.back(), bytes) == 0;
  }

 private:
  std::vector<std::vector<uint64_t>> buffers_;
  std::vector<char*> memory_;
  std::vector<Value> operands_;
};

/// Odd, so that a spare normal number is left.
constexpr int trial_draws = 101;

/// `prepare` adds the operands, and `by_method` gives what the last of them must become.
template <class Body>
std::shared_ptr<const Routine> if_it_agrees(std::string_view name, const Generator& generator, Body body,
                                            const std::function<void(TrialCall&)>& prepare,
                                            const std::function<py::object(py::handle)>& by_method) {
  static std::map<std::pair<std::string_view, GeneratorClass>, bool> agrees;
  const std::optional<SourceLayout> layout = SourceLayout::of(generator.kind);
  if (!layout) return nullptr;
  const std::pair key(name, generator.kind);
  if (!agrees.contains(key)) {
    const py::object ours = scratch_generator(generator.kind);
    const py::object theirs = scratch_generator(generator.kind);
    TrialCall trial;
    prepare(trial);
    const auto next_of = [](const py::object& each) {
      return each.attr("standard_normal")(3).attr("tolist")();
    };
    const bool is_same = body(trial.call(), layout->in(ours.ptr())) && trial.ends_with(by_method(theirs)) &&
                         next_of(ours).equal(next_of(theirs));
    agrees[key] = is_same;
  }
  return agrees[key] ? std::make_shared<DrawRoutine<Body>>(name, generator, *layout, body) : nullptr;
}

struct FromDistribution {
  const Distribution* distribution;
  Distribution::Draw draw;
  void* function;

  bool operator()(const RoutineCall& call, const BitSource& source) const {
    const size_t result = call.operands.size() - 1;
    Numbers numbers{};
    bool varies = false;
    for (size_t position = 0; position < result; ++position) {
      if (call.rank(position) == 0) numbers[position] = call.item<double>(position);
      varies = varies || call.rank(position) > 0;
    }
    const int64_t count = call.count(result);
    char* const items = call.data(result);
    if (!varies) {
      if (!distribution->accepts(numbers)) return false;
      for (int64_t index = 0; index < count; ++index) {
        draw(source, function, numbers, items + index * bytes_per_number);
      }
      return true;
    }
    const auto at = [&](int64_t index) -> const Numbers& {
      for (size_t position = 0; position < result; ++position) {
        if (call.rank(position) > 0) {
          numbers[position] = reinterpret_cast<double*>(call.data(position))[index];
        }
      }
      return numbers;
    };
    for (int64_t index = 0; index < count; ++index) {
      if (!distribution->accepts(at(index))) return false;
    }
    for (int64_t index = 0; index < count; ++index) {
      draw(source, function, at(index), items + index * bytes_per_number);
    }
    // With nothing to draw, the parameters have not been looked at.
    return count > 0;
  }
};

bool draw_weighted(const RoutineCall& call, const BitSource& source) {
  // NumPy allows 1.5e-8.
  constexpr double most_slack = 1e-8;
  const std::span weights(reinterpret_cast<const double*>(call.data(0)), static_cast<size_t>(call.count(0)));
  if (weights.empty() || !std::ranges::all_of(weights, [](double each) { return each >= 0; })) return false;
  thread_local std::vector<double> bounds;
  bounds.resize(weights.size());
  std::partial_sum(weights.begin(), weights.end(), bounds.begin());
  const double total = bounds.back();
  if (std::abs(total - 1) > most_slack) return false;
  for (double& bound : bounds) bound /= total;
  for (int64_t& position :
       std::span(reinterpret_cast<int64_t*>(call.data(1)), static_cast<size_t>(call.count(1)))) {
    position = std::ranges::upper_bound(bounds, source.uniform()) - bounds.begin();
  }
  return true;
}

}  // namespace

std::shared_ptr<const Routine> from(const Generator& generator, const Distribution& distribution) {
  const auto& [draw, function_name] = distribution.way_of(generator.kind);
  void* function = function_name.empty() ? nullptr : distribution_function(std::string(function_name));
  if (draw == nullptr || (function == nullptr && !function_name.empty())) return nullptr;
  const Numbers example = distribution.example();
  return if_it_agrees(
      distribution.name, generator, FromDistribution{&distribution, draw, function},
      [&](TrialCall& trial) {
        for (size_t each = 0; each < distribution.parameters.size(); ++each) {
          trial.add(std::vector{example[each]}, true);
        }
        trial.add(std::vector<double>(trial_draws));
      },
      [&](py::handle theirs) {
        py::list arguments;
        for (size_t each = 0; each < distribution.parameters.size(); ++each) {
          const bool is_count = distribution.parameters[each].domain == Domain::count;
          arguments.append(is_count ? py::object(py::int_(std::lround(example[each])))
                                    : py::float_(example[each]));
        }
        return theirs.attr(std::string(distribution.name).c_str())(*arguments, py::arg("size") = trial_draws);
      });
}

std::shared_ptr<const Routine> integers(const Generator& generator) {
  using Fill = void (*)(BitGenerator*, uint64_t low, uint64_t span, intptr_t count, bool masks, char* items);
  const auto fill = reinterpret_cast<Fill>(distribution_function("random_bounded_uint64_fill"));
  if (fill == nullptr) return nullptr;
  const bool is_old = generator.kind == GeneratorClass::random_state;
  return if_it_agrees(
      "integers", generator,
      [fill, is_old](const RoutineCall& call, const BitSource& source) {
        const uint64_t low = call.item<uint64_t>(0);
        fill(source.bits, low, call.item<uint64_t>(1) - low, call.count(2), is_old, call.data(2));
        return true;
      },
      [](TrialCall& trial) {
        trial.add<int64_t>({0}, true);
        trial.add<int64_t>({10}, true);
        trial.add(std::vector<int64_t>(trial_draws));
      },
      [&](py::handle theirs) {
        // `choice` is drawn in the same way.
        const py::object first = theirs.attr(is_old ? "randint" : "integers")(0, 11, trial_draws - 1);
        return numpy().core.attr("concatenate")(py::make_tuple(first, theirs.attr("choice")(11, 1)));
      });
}

std::shared_ptr<const Routine> weighted(const Generator& generator) {
  return if_it_agrees(
      "choice", generator, draw_weighted,
      [](TrialCall& trial) {
        trial.add<double>({0.1, 0.6, 0.3});
        trial.add(std::vector<int64_t>(trial_draws));
      },
      [](py::handle theirs) {
        return theirs.attr("choice")(3, trial_draws, true, py::make_tuple(0.1, 0.6, 0.3));
      });
}

std::shared_ptr<const Routine> shuffle(const Generator& generator) {
  const auto up_to =
      reinterpret_cast<uint64_t (*)(BitGenerator*, uint64_t)>(distribution_function("random_interval"));
  if (up_to == nullptr) return nullptr;
  return if_it_agrees(
      "shuffle", generator,
      [up_to](const RoutineCall& call, const BitSource& source) {
        char* const items = call.data(0);
        const int64_t stride = call.stride(0, 0);
        const int64_t bytes = item_bytes(call.operands[0].dtype);
        for (int64_t last = call.extent(0, 0) - 1; last > 0; --last) {
          const auto other = static_cast<int64_t>(up_to(source.bits, last));
          if (other != last) {
            std::swap_ranges(items + last * stride, items + last * stride + bytes, items + other * stride);
          }
        }
        return true;
      },
      [](TrialCall& trial) {
        std::vector<int64_t> positions(trial_draws);
        std::iota(positions.begin(), positions.end(), 0);
        trial.add(positions);
      },
      [](py::handle theirs) { return theirs.attr("permutation")(trial_draws); });
}

}  // namespace jitscope::python::draws
