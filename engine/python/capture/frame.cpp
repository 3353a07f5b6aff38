#include "engine/python/capture/frame.h"

#include <algorithm>

#include "engine/python/capture/attributes.h"
#include "engine/python/capture/calls.h"
#include "engine/python/capture/containers.h"
#include "engine/python/capture/operators.h"
#include "engine/python/codecs/bytecode.h"

namespace jitscope::python {
namespace {

using O = Opcode;

constexpr size_t deepest_inlining = 64;
constexpr int64_t most_instructions = 200'000;

class Frame {
 public:
  Frame(Tracer& tracer, Var function, Vars parameters)
      : tracer_(tracer), function_(*tracer.as<var::Function>(function)), locals_(std::move(parameters)) {
    if (tracer.frames.size() == deepest_inlining) {
      throw Unsupported("calls nest over " + std::to_string(deepest_inlining) + " deep");
    }
    tracer.frames.push_back({static_cast<uint32_t>(tracer.scopes.size()),
                             function_.code.attr("co_firstlineno").cast<int>(), function_.code});
    tracer.scopes.push_back({function_.globals_owner, function_.code.attr("co_filename")});
    code_ = decode(function_.code);
    locals_.resize(code_.locals);
    bind_closure();
  }

  Var run() {
    for (;;) {
      const BytecodeInstruction& step = code_.instructions.at(next_++);
      if (step.line > 0) tracer_.frames.back().line = step.line;
      if (++tracer_.instructions_traced > most_instructions) {
        throw Unsupported("the function is too long to capture");
      }
      if (step.opcode == O::return_value) break;
      execute(step);
    }
    tracer_.frames.pop_back();
    return pop();
  }

 private:
  void bind_closure() {
    const py::tuple names = function_.code.attr("co_freevars");
    for (size_t index = 0; index < code_.free_variables; ++index) {
      const Guard fetch{.kind = Guard::Kind::fetch_cell,
                        .subject = function_.globals_owner,
                        .index = static_cast<Py_ssize_t>(index)};
      locals_[code_.locals - code_.free_variables + index] =
          function_.closure != nullptr ? tracer_.as<var::Sequence>(function_.closure)->items[index]
                                       : tracer_.make(var::Cell{nullptr, fetch, to_utf8(names[index])});
    }
  }

  void push(Var variable) { stack_.push_back(variable); }
  Var& at_depth(int depth) { return stack_.at(stack_.size() - depth); }
  Var pop() {
    Var top = at_depth(1);
    stack_.pop_back();
    return top;
  }
  /// Deepest first.
  Vars pop(int count) {
    Vars popped(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }
  void push_flag(bool flag) { push(tracer_.constant(py::bool_(flag))); }

  static Var defined(Var variable) {
    if (variable == nullptr) throw Unsupported("a variable is used before it is set");
    return variable;
  }

  Var load_from_cell(int local) {
    const var::Cell& cell = *tracer_.as<var::Cell>(locals_[local]);
    return defined(cell.fetch ? tracer_.fetch(*cell.fetch, cell.name) : cell.content);
  }

  void store_to_cell(int local) {
    var::Cell& cell = *tracer_.as<var::Cell>(locals_[local]);
    if (cell.fetch) throw Unsupported("an assignment to the nonlocal " + cell.name + " is not compiled");
    cell.content = pop();
  }

  Var load_global(const py::object& name) {
    Var found =
        tracer_.fetch({.kind = Guard::Kind::fetch_global, .subject = function_.globals_owner, .object = name},
                      to_utf8(name));
    if (found == nullptr) throw Unsupported("the name " + to_utf8(name) + " is not defined");
    return found;
  }

  void jump_if(bool taken, int target) {
    const bool loops = static_cast<size_t>(target) < next_;
    if (loops && code_.instructions[target].opcode != O::next_or_jump) {
      throw Unsupported("a while loop is not compiled");
    }
    if (taken) next_ = target;
  }

  void next_or_jump(int target) {
    if (Var item = tracer_.as<var::Iterator>(at_depth(1))->next()) {
      push(item);
      return;
    }
    pop();
    next_ = target;
  }

  void unpack(int before, bool has_star, int after) {
    Vars items = items_of(tracer_, pop());
    if (has_star ? std::ssize(items) < before + after : std::ssize(items) != before) {
      throw Unsupported("unpacking finds the wrong number of items");
    }
    if (has_star) {
      Var rest = tracer_.list({items.begin() + before, items.end() - after});
      items.insert(items.erase(items.begin() + before, items.end() - after), rest);
    }
    stack_.insert(stack_.end(), items.rbegin(), items.rend());
  }

  void build_dict(const Vars& keys, const Vars& values) {
    push(tracer_.make(var::Dict{}));
    for (size_t position = 0; position < keys.size(); ++position) {
      store_item(tracer_, at_depth(1), keys[position], values[position]);
    }
  }

  void build_dict_from_pairs(int count) {
    Vars keys(count);
    Vars values(count);
    while (count-- > 0) {
      values[count] = pop();
      keys[count] = pop();
    }
    build_dict(keys, values);
  }

  void build_slice(int count) {
    Vars parts = pop(count);
    parts.resize(3, tracer_.constant(py::none()));
    push(tracer_.make(var::Slice{std::move(parts)}));
  }

  void finish_call(const Arguments& arguments) {
    Var upper = pop();
    Var lower = pop();
    if (upper != nullptr && lower != nullptr) {
      push(call(tracer_, lower, arguments.with_first(upper)));
      return;
    }
    Var callee = upper != nullptr ? upper : lower;
    const auto* constant = tracer_.as<var::Constant>(callee);
    const bool is_bare_super = constant != nullptr &&
                               constant->value.ptr() == reinterpret_cast<PyObject*>(&PySuper_Type) &&
                               arguments.positional.empty() && arguments.keywords.empty();
    push(call(tracer_, callee, is_bare_super ? arguments_of_super() : arguments));
  }

  /// What `super()` takes from its caller's frame: the `__class__` cell and the first parameter.
  Arguments arguments_of_super() {
    const auto is_class_cell = [&](Var local) {
      const auto* cell = local == nullptr ? nullptr : std::get_if<var::Cell>(&local->state);
      return cell != nullptr && cell->name == "__class__";
    };
    const auto owner = std::ranges::find_if(locals_, is_class_cell);
    if (owner == locals_.end() || function_.code.attr("co_argcount").cast<int>() == 0) {
      throw Unsupported("super() is called outside a method");
    }
    Var self = tracer_.as<var::Cell>(defined(locals_[0])) != nullptr ? load_from_cell(0) : locals_[0];
    return {{load_from_cell(static_cast<int>(owner - locals_.begin())), self}, {}};
  }

  void call_with_stack_arguments(int count) {
    const py::tuple names = std::exchange(keyword_names_, py::tuple());
    const Vars values = pop(static_cast<int>(names.size()));
    Arguments arguments{pop(count - static_cast<int>(names.size())), {}};
    for (size_t position = 0; position < names.size(); ++position) {
      arguments.keywords.emplace_back(to_utf8(names[position]), values[position]);
    }
    finish_call(arguments);
  }

  void call_unpacked(bool has_keywords) {
    Arguments arguments;
    if (Var keywords = has_keywords ? pop() : nullptr) {
      for (const auto& [key, value] : dict_of(tracer_, keywords).items) {
        if (!PyUnicode_CheckExact(key.ptr())) throw Unsupported("a keyword is not a string");
        arguments.keywords.emplace_back(key.cast<std::string>(), value);
      }
    }
    arguments.positional = items_of(tracer_, pop());
    finish_call(arguments);
  }

  void make_function(int parts) {
    var::Function function{tracer_.as<var::Constant>(pop())->value, function_.globals_owner};
    function.closure = (parts & has_closure) != 0 ? pop() : tracer_.tuple({});
    if ((parts & has_annotations) != 0) pop();
    function.keyword_defaults = (parts & has_keyword_defaults) != 0 ? pop() : tracer_.make(var::Dict{});
    function.defaults = (parts & has_defaults) != 0 ? pop() : tracer_.tuple({});
    push(tracer_.make(std::move(function)));
  }

  /// The instructions that take two operands and leave at most one result.
  void execute_on_pair(const BytecodeInstruction& step, const py::object& name) {
    Var upper = pop();
    Var lower = pop();
    switch (step.opcode) {
      case O::operate:
      case O::operate_in_place:
        push(operate(tracer_, static_cast<Operator>(step.argument), {lower, upper},
                     step.opcode == O::operate_in_place));
        break;
      case O::is: push_flag(is_same_object(tracer_, lower, upper)); break;
      case O::contains: push_flag(contains(tracer_, upper, lower)); break;
      case O::load_item: push(load_item(tracer_, lower, upper)); break;
      case O::store_item: store_item(tracer_, lower, upper, pop()); break;
      case O::store_attribute: store_attribute(tracer_, upper, name, lower); break;
      case O::dict_insert: store_item(tracer_, at_depth(step.argument), lower, upper); break;
      default: throw InternalError("a decoder gave an instruction that capture does not know");
    }
  }

  void extend_container(const BytecodeInstruction& step) {
    Var added = pop();
    Var container = at_depth(step.argument);
    if (step.opcode == O::list_append || step.opcode == O::list_extend) {
      call_container_method(tracer_, container, step.opcode == O::list_append ? "append" : "extend",
                            {{added}, {}});
      return;
    }
    for (const auto& [key, value] : dict_of(tracer_, added).items) {
      Var name = tracer_.constant(key);
      if (step.opcode == O::dict_merge && contains(tracer_, container, name)) {
        throw Unsupported("a keyword is given twice");
      }
      store_item(tracer_, container, name, value);
    }
  }

  void execute(const BytecodeInstruction& step) {
    const int argument = step.argument;
    const auto object = py::reinterpret_borrow<py::object>(step.object);
    if (step.opcode == O::operate && is_unary(static_cast<Operator>(argument))) {
      push(operate(tracer_, static_cast<Operator>(argument), pop(1)));
      return;
    }
    switch (step.opcode) {
      case O::unsupported: throw Unsupported(step.reason + " is not compiled");
      case O::pop: pop(); break;
      case O::copy: push(at_depth(argument)); break;
      case O::swap: std::swap(at_depth(1), at_depth(argument)); break;
      case O::push_null: push(nullptr); break;
      case O::load_constant: push(tracer_.constant(object)); break;
      case O::load_local: push(defined(locals_[argument])); break;
      case O::take_local: push(std::exchange(locals_[argument], nullptr)); break;
      case O::store_local: locals_[argument] = pop(); break;
      case O::delete_local: defined(std::exchange(locals_[argument], nullptr)); break;
      case O::make_cell: locals_[argument] = tracer_.make(var::Cell{locals_[argument]}); break;
      case O::load_from_cell: push(load_from_cell(argument)); break;
      case O::store_to_cell: store_to_cell(argument); break;
      case O::load_global: push(load_global(object)); break;
      case O::load_attribute: push(load_attribute(tracer_, pop(), object)); break;
      case O::logical_not: push_flag(!truth(tracer_, pop())); break;
      case O::build_tuple: push(tracer_.tuple(pop(argument))); break;
      case O::build_list: push(tracer_.list(pop(argument))); break;
      case O::build_slice: build_slice(argument); break;
      case O::build_dict: build_dict_from_pairs(argument); break;
      case O::build_dict_with_keys: {
        const Vars keys = items_of(tracer_, pop());
        build_dict(keys, pop(argument));
        break;
      }
      case O::list_append:
      case O::list_extend:
      case O::dict_update:
      case O::dict_merge: extend_container(step); break;
      case O::list_to_tuple: push(tracer_.tuple(items_of(tracer_, pop()))); break;
      case O::unpack: unpack(argument, false, 0); break;
      case O::unpack_with_star: unpack(argument % 256, true, argument / 256); break;
      case O::name_keywords: keyword_names_ = object; break;
      case O::call: call_with_stack_arguments(argument); break;
      case O::call_unpacked: call_unpacked(argument == 1); break;
      case O::make_function: make_function(argument); break;
      case O::jump: jump_if(true, argument); break;
      case O::jump_if_true: jump_if(truth(tracer_, pop()), argument); break;
      case O::jump_if_false: jump_if(!truth(tracer_, pop()), argument); break;
      case O::jump_if_none: jump_if(tracer_.is_none(pop()), argument); break;
      case O::jump_if_not_none: jump_if(!tracer_.is_none(pop()), argument); break;
      case O::get_iterator: push(iterate(tracer_, pop())); break;
      case O::next_or_jump: next_or_jump(argument); break;
      default: execute_on_pair(step, object);
    }
  }

  Tracer& tracer_;
  var::Function function_;
  Bytecode code_;
  Vars locals_;
  Vars stack_;
  size_t next_ = 0;
  py::tuple keyword_names_;
};

}  // namespace

Var trace_frame(Tracer& tracer, Var function, Vars parameters) {
  return Frame(tracer, function, std::move(parameters)).run();
}

}  // namespace jitscope::python
