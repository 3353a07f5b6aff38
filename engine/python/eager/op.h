#pragma once

#include <string>

#include "engine/ops/traits.h"
#include "engine/python/bytecode/bytecode.h"
#include "engine/python/capture/tracer.h"

namespace jitscope::python {

enum class Subscript : uint8_t {
  index,  ///< Gives a view or one item.
  gather,
  set_item,
  assign,  ///< To all of a view.
  scatter,
};

/// Something that a program can ask of a tensor. Each is made once, and lives for good.
struct Op {
  enum class Form : uint8_t {
    operate,
    operate_in_place,
    function,
    ufunc_method,
    method,
    load_item,
    store_item
  };

  Form form = Form::function;
  /// As recordings show it.
  std::string name;
  ops::Traits traits;
  Operator symbol = Operator::add;
  /// A method's name, or what does an operator or a subscript. A function or ufunc comes with each call.
  py::handle object;

  /// As capture would, were it written in a function.
  Var trace(Tracer& tracer, const Arguments& arguments) const;
  /// On objects that are no tensors.
  [[nodiscard]] py::object run_in_numpy(const VectorCall& call) const;

  static const Op& of_operator(Operator symbol, bool in_place);
  /// A ufunc, or any other callable.
  static const Op& of_function(py::handle function);
  static const Op& of_ufunc_method(py::handle ufunc, const std::string& method);
  static const Op& of_method(const std::string& name);
  static const Op& of_subscript(Subscript kind);
};

}  // namespace jitscope::python
