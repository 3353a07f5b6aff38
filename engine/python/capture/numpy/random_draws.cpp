#include "engine/python/capture/numpy/random_draws.h"

#include <algorithm>
#include <array>

#include "engine/python/capture/call_operands.h"
#include "engine/python/capture/numpy/correlated_draws.h"
#include "engine/python/capture/numpy/creation.h"
#include "engine/python/capture/numpy/functions.h"
#include "engine/python/capture/numpy/values.h"
#include "engine/python/capture/python_scalars.h"
#include "engine/python/routines/draws.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// One call of a generator's method. Every check comes before the draw, which Python must never repeat.
class Draw {
 public:
  Draw(Tracer& tracer, GeneratorClass kind, std::string name, Var method, const Arguments& arguments)
      : tracer_(tracer),
        builder_(tracer.builder),
        name_(std::move(name)),
        method_(method),
        arguments_{{arguments.positional.begin() + 1, arguments.positional.end()}, arguments.keywords},
        generator_{arguments.positional[0]->slot.value(), kind,
                   tracer.observe({.kind = Guard::Kind::has_company}, "the process")},
        failure_(Why::draw_arguments, name_) {}

  Var from(const Distribution& distribution) {
    std::string signature;
    for (const auto& parameter : distribution.parameters) signature += std::string(parameter.name) + " ";
    signature += "size";
    const bool takes_extents = name_ == "rand" || name_ == "randn";
    Parameters parameters(tracer_, name_, takes_extents ? std::string_view("*size") : signature, arguments_);
    Values numbers;
    for (const auto& parameter : distribution.parameters) {
      numbers.push_back(number_for(parameter, parameters));
    }
    Var size = takes_extents && arguments_.positional.empty() ? nullptr : parameters.optional("size");
    if (takes_extents && !arguments_.keywords.empty()) refuse();
    const Sizes shape = size != nullptr || numbers.empty()
                            ? shape_for(size)
                            : builder_.result_layout(numbers, DType::float64).shape;
    Distribution::Numbers known{};
    bool is_known = true;
    for (size_t position = 0; position < numbers.size(); ++position) {
      ValueId& number = numbers[position];
      const std::optional<Scalar> constant = builder_.constant_of(number);
      is_known = is_known && constant;
      if (constant) known[position] = constant->as_double();
      if (builder_.rank(number) > 0) {
        number = builder_.copy(number, dense_layout(shape, 8, c_order(shape.size())));
      }
    }
    if (is_known && !distribution.accepts(known)) refuse();
    const ResultType type = type_for(shape, distribution.dtype);
    const auto routine = draws::from(generator_, distribution);
    return result_in(
        tracer_, type,
        routine ? draw(routine, numbers, type, shape, !is_known) : call_method(arguments_, type, shape));
  }

  Var integers() {
    const bool is_old = generator_.kind == GeneratorClass::random_state;
    Parameters parameters(tracer_, name_, is_old ? "low high size" : "low high size dtype endpoint",
                          arguments_);
    const Size first = integer(parameters.required("low"));
    Var second = parameters.optional("high");
    const Size low = second == nullptr ? 0 : first;
    const Size high = second == nullptr ? first : integer(second);
    const bool includes_high = parameters.flag("endpoint", false);
    const Sizes shape = shape_for(parameters.optional("size"));
    parameters.refuse_unread();
    builder_.check(builder_.compare(includes_high ? Primitive::less_equal : Primitive::less, low, high),
                   failure_);
    ResultType type = type_for(shape, DType::int64);
    if (shape.empty() && !is_old) type.kind = ResultType::Kind::scalar;
    return result_in(tracer_, type, draw_integers(low, includes_high ? high : high - 1, shape));
  }

  Var choice() {
    Parameters parameters(tracer_, name_, "a size replace p", arguments_);
    Var from = parameters.required("a");
    if (tracer_.as<var::Range>(from) != nullptr) {
      const auto [start, stop, step] = *tracer_.as<var::Range>(from);
      from = call_numpy_function(tracer_, numpy().module.attr("arange"), "numpy.arange",
                                 {{start, stop, step}, {}});
      tracer_.begin_op("");
    }
    const bool has_items = !scalar_type_of(tracer_, from);
    const ValueId items = has_items ? vector(from) : 0;
    const Size count = has_items ? builder_.shape(items)[0] : integer(from);
    builder_.check(builder_.compare(Primitive::less, 0, count), failure_);
    Var size = parameters.optional("size");
    const Sizes shape = shape_for(size);
    Var weights = parameters.optional("p");
    const ResultType type = type_for(shape, DType::int64);
    ValueId positions = 0;
    const bool replaces = parameters.flag("replace", true);
    if (!replaces) {
      Var none = tracer_.constant(py::none());
      positions = call_method({{from_size(tracer_, count), size == nullptr ? none : size,
                                parameters.given("replace"), weights == nullptr ? none : weights},
                               {}},
                              type, shape);
    } else if (weights == nullptr) {
      positions = draw_integers(0, count - 1, shape);
    } else {
      const ValueId given = vector(weights);
      if (builder_.dtype(given) != DType::float64) refuse();
      builder_.check(builder_.compare(Primitive::equal, builder_.shape(given)[0], count), failure_);
      positions =
          draw(draws::weighted(generator_),
               {builder_.copy(given, dense_layout(builder_.shape(given), 8, {0}))}, type, shape, true);
    }
    if (!has_items) {
      const bool is_view = !shape.empty() && chooses_into_view(shape.size(), replaces, weights != nullptr);
      return result_in(tracer_, type, is_view ? without_ownership(builder_, positions) : positions);
    }
    const Layout& layout = builder_.layout(items);
    const ValueId offsets =
        builder_.map(Primitive::multiply, {positions, builder_.integer(layout.strides[0])});
    return tracer_.array_or_scalar(
        builder_.gather(items, {shape, Sizes(shape.size()), layout.offset}, offsets, c_order(shape.size())));
  }

  Var multivariate_normal() {
    Parameters parameters(tracer_, name_, "mean cov size", arguments_);
    refuse_tensor(parameters.required("cov"));
    const ValueId mean = vector(parameters.required("mean"));
    const ValueId covariance = to_array(tracer_, parameters.required("cov"));
    const Sizes size = shape_for(parameters.optional("size"));
    parameters.refuse_unread();
    const Size& length = builder_.shape(mean)[0];
    if (is_complex(builder_.dtype(mean)) || is_complex(builder_.dtype(covariance)) || length == 0 ||
        builder_.shape(covariance) != Sizes{length, length}) {
      refuse();
    }
    const auto draw_normals = [&](const Sizes& shape) {
      const auto normal = std::ranges::find(distributions(), "standard_normal", &Distribution::name);
      return tracer_.array(
          draw(draws::from(generator_, *normal), {}, type_for(shape, DType::float64), shape, false));
    };
    const auto as_floats = [&](ValueId array) { return tracer_.array(builder_.cast(array, DType::float64)); };
    return draw_correlated(tracer_, generator_.kind, as_floats(mean), as_floats(covariance), size,
                           draw_normals, failure_);
  }

  Var dirichlet() {
    Parameters parameters(tracer_, name_, "alpha size", arguments_);
    return vectors_like(parameters.required("alpha"), parameters, DType::float64);
  }

  Var multinomial() {
    Parameters parameters(tracer_, name_, "n pvals size", arguments_);
    integer(parameters.required("n"));
    return vectors_like(parameters.required("pvals"), parameters, DType::int64);
  }

  Var shuffle() {
    Var given = Parameters(tracer_, name_, "x /", arguments_).required("x");
    if (tracer_.as<var::Array>(given) == nullptr) refuse();
    require_writeable(tracer_, vector(given));
    add(draws::shuffle(generator_), {}, vector(given), false);
    return tracer_.constant(py::none());
  }

  Var permutation() {
    Var given = Parameters(tracer_, name_, "x /", arguments_).required("x");
    const bool is_count = python_dtype(tracer_, given) == DType::int64;
    const Sizes count = is_count ? to_shape(tracer_, given) : Sizes();
    // An empty array comes back as it is.
    if (!is_count) {
      builder_.check(builder_.compare(Primitive::less, 0, builder_.shape(vector(given))[0]),
                     Why::turns_out_empty);
    }
    const ValueId items = is_count ? builder_.iota(count, 0, {1}, {0}) : builder_.copy(vector(given));
    add(draws::shuffle(generator_), {}, items, false);
    return tracer_.array(items);
  }

 private:
  [[noreturn]] void refuse() const { throw Unsupported(failure_); }

  /// For a method whose every draw is as long as `model`.
  Var vectors_like(Var model, Parameters& parameters, DType dtype) {
    const Size length = builder_.shape(vector(model))[0];
    Sizes shape = shape_for(parameters.optional("size"));
    parameters.refuse_unread();
    shape.push_back(length);
    return tracer_.array(call_method(arguments_, type_for(shape, dtype), shape));
  }

  /// That differs between the classes, and between releases.
  [[nodiscard]] bool chooses_into_view(size_t rank, bool replaces, bool has_weights) const {
    const py::object shape = py::make_tuple(1) * py::int_(rank);
    const py::object weights = has_weights ? py::object(py::make_tuple(0.5, 0.5)) : py::none();
    return !scratch_generator(generator_.kind)
                .attr("choice")(2, shape, replaces, weights)
                .attr("base")
                .is_none();
  }

  void refuse_tensor(Var variable) const {
    const auto* array = tracer_.as<var::Array>(variable);
    if (array != nullptr && array->is_tensor) refuse();
  }

  Size integer(Var variable) {
    refuse_tensor(variable);
    const std::optional<ScalarType> type = scalar_type_of(tracer_, variable);
    if (!type || !is_integer(type->dtype)) refuse();
    return size_of(tracer_, variable, "a bound");
  }

  ValueId vector(Var variable) {
    refuse_tensor(variable);
    const ValueId array = to_array(tracer_, variable);
    if (builder_.rank(array) != 1) refuse();
    return array;
  }

  ValueId number_for(const Distribution::Parameter& parameter, Parameters& parameters) {
    Var given = parameters.given(parameter.name);
    if (given == nullptr) {
      if (!parameter.by_default) refuse();
      return builder_.number(DType::float64, *parameter.by_default);
    }
    refuse_tensor(given);
    const ValueId own = to_array(tracer_, given);
    const DType dtype = builder_.dtype(own);
    if (is_complex(dtype) || (parameter.domain == Domain::count && !is_signed(dtype))) refuse();
    if (const std::optional<Scalar> constant = builder_.constant_of(own)) {
      return builder_.number(DType::float64, constant->as_double());
    }
    return builder_.cast(own, DType::float64);
  }

  /// Empty for one number.
  Sizes shape_for(Var size) {
    Sizes shape = size == nullptr ? Sizes() : to_shape(tracer_, size);
    if (size != nullptr && shape.empty()) refuse();
    return shape;
  }

  static ResultType type_for(const Sizes& shape, DType dtype) {
    return {shape.empty() ? ResultType::Kind::number : ResultType::Kind::array, dtype, c_order(shape.size())};
  }

  void add(const std::shared_ptr<const Routine>& routine, const Values& read, ValueId written,
           bool may_decline) {
    if (!routine) throw Unsupported(Why::call, name_);
    builder_.call_routine(routine, read, {written},
                          may_decline || generator_.is_shared ? failure_ : Reason());
  }

  ValueId draw(const std::shared_ptr<const Routine>& routine, const Values& read, const ResultType& type,
               const Sizes& shape, bool may_decline) {
    const ValueId room = room_for_result(builder_, type, shape);
    add(routine, read, room, may_decline);
    return room;
  }

  ValueId draw_integers(const Size& low, const Size& high, const Sizes& shape) {
    const ValueId lowest = builder_.integer(low);
    return draw(draws::integers(generator_), {lowest, builder_.integer(high)}, type_for(shape, DType::int64),
                shape, false);
  }

  /// The method checks its arguments before it draws.
  ValueId call_method(const Arguments& arguments, const ResultType& type, const Sizes& shape) {
    CallOperands operands(tracer_);
    Invocation invocation = operands.invocation_of(method_->slot.value(), arguments, failure_);
    invocation.arguments.insert(invocation.arguments.begin(), {ObjectPlan::Kind::slot, generator_.slot});
    return draw(python_call(name_, Routine::Effect::outside, std::move(invocation), {{{type}}}),
                operands.values, type, shape, true);
  }

  Tracer& tracer_;
  Builder& builder_;
  std::string name_;
  Var method_;
  /// Without the generator.
  Arguments arguments_;
  draws::Generator generator_;
  Reason failure_;
};

struct OtherDraw {
  std::string_view name;
  Var (Draw::*capture)() = nullptr;
  /// For another name of a distribution.
  std::string_view distribution;
};

constexpr auto other_draws = std::to_array<OtherDraw>({
    {"choice", &Draw::choice},
    {"dirichlet", &Draw::dirichlet},
    {"integers", &Draw::integers},
    {"multinomial", &Draw::multinomial},
    {"multivariate_normal", &Draw::multivariate_normal},
    {"permutation", &Draw::permutation},
    {"rand", nullptr, "random"},
    {"randint", &Draw::integers},
    {"randn", nullptr, "standard_normal"},
    {"random_sample", nullptr, "random"},
    {"shuffle", &Draw::shuffle},
});

/// Empty unless the class holds that very object.
std::string name_in_class(py::handle type, PyObject* member) {
  for (const auto& [name, each] :
       py::reinterpret_borrow<py::dict>(reinterpret_cast<PyTypeObject*>(type.ptr())->tp_dict)) {
    if (each.ptr() == member) return to_utf8(name);
  }
  return "";
}

Var draw_from_numpy(Tracer& tracer, Var callee, const Arguments& arguments) {
  if (arguments.positional.empty() || !arguments.positional[0]->slot) return nullptr;
  const py::handle type = py::type::handle_of(tracer.object_of(arguments.positional[0]));
  const GeneratorClass kind = type.is(class_object(GeneratorClass::generator)) ? GeneratorClass::generator
                                                                               : GeneratorClass::random_state;
  if (!type.is(class_object(kind))) return nullptr;
  const auto method = py::reinterpret_borrow<py::object>(tracer.object_of(callee));
  const std::string name = name_in_class(type, method.ptr());
  const auto* other = std::ranges::find(other_draws, name, &OtherDraw::name);
  const auto distribution = std::ranges::find(
      distributions(), other == other_draws.end() ? name : other->distribution, &Distribution::name);
  if (other == other_draws.end() && distribution == distributions().end()) return nullptr;
  tracer.guard_type(arguments.positional[0]);
  tracer.observe({.kind = Guard::Kind::is_object, .subject = callee->slot.value(), .object = method});
  tracer.begin_op("");
  Draw draw(tracer, kind, name, callee, arguments);
  return distribution == distributions().end() ? (draw.*other->capture)() : draw.from(*distribution);
}

/// The rest of that module is Python, and is inlined.
Var draw_from_random_module(Tracer& tracer, Var callee, const Arguments& arguments) {
  Builder& builder = tracer.builder;
  const PyMethodDef* definition = reinterpret_cast<PyCFunctionObject*>(tracer.object_of(callee).ptr())->m_ml;
  const std::string name = definition->ml_name;
  const bool gives_bits = name == "getrandbits";
  PyObject* module = PyDict_GetItemString(PyImport_GetModuleDict(), "_random");
  if ((!gives_bits && name != "random") || module == nullptr || !arguments.keywords.empty() ||
      arguments.positional.size() != (gives_bits ? 1 : 0)) {
    return nullptr;
  }
  const py::object method = py::handle(module).attr("Random").attr(name.c_str());
  if (!Py_IS_TYPE(method.ptr(), &PyMethodDescr_Type) ||
      !tracer.observe(
          {.kind = Guard::Kind::is_native_method, .subject = callee->slot.value(), .object = method})) {
    return nullptr;
  }
  const Reason failure(Why::draw_arguments, name);
  tracer.begin_op("");
  if (gives_bits) {
    if (python_dtype(tracer, arguments.positional[0]) != DType::int64) throw Unsupported(failure);
    builder.check(builder.compare(Primitive::less, size_of(tracer, arguments.positional[0], "a count"), 64),
                  failure);
  }
  CallOperands operands(tracer);
  Invocation invocation = operands.invocation_of(callee->slot.value(), arguments, failure);
  invocation.is_plain = true;
  const ResultType type{ResultType::Kind::number, gives_bits ? DType::int64 : DType::float64};
  const ValueId room = room_for_result(builder, type, {});
  builder.call_routine(python_call(name, Routine::Effect::outside, std::move(invocation), {{{type}}}),
                       operands.values, {room}, failure);
  return result_in(tracer, type, room);
}

}  // namespace

Var draw_from_generator(Tracer& tracer, Var callee, const Arguments& arguments) {
  if (!may_have_call_nodes(tracer)) return nullptr;
  return PyCFunction_Check(tracer.object_of(callee).ptr())
             ? draw_from_random_module(tracer, callee, arguments)
             : draw_from_numpy(tracer, callee, arguments);
}

std::vector<std::string> drawing_names() {
  std::vector<std::string> names;
  for (const Distribution& row : distributions()) names.emplace_back(row.name);
  for (const OtherDraw& row : other_draws) names.emplace_back(row.name);
  std::ranges::sort(names);
  return names;
}

}  // namespace jitscope::python
