#include "engine/python/capture/language/instructions.h"

#include <algorithm>
#include <array>

#include "engine/python/capture/language/attributes.h"
#include "engine/python/capture/language/calls.h"
#include "engine/python/capture/language/containers.h"
#include "engine/python/capture/language/error_states.h"
#include "engine/python/capture/language/generators.h"
#include "engine/python/capture/language/globals.h"
#include "engine/python/capture/language/listed_attributes.h"
#include "engine/python/capture/language/masked_updates.h"
#include "engine/python/capture/language/operators.h"
#include "engine/python/capture/language/temporaries.h"
#include "engine/python/capture/listed_objects.h"
#include "engine/python/capture/mixed_locals.h"
#include "engine/python/capture/run_time_lists.h"
#include "engine/reasons/why.h"

namespace jitscope::python {
namespace {

/// An exit builds a tuple anew, so where `is` could tell, the very constant is kept in a slot.
Var constant_of(Tracer& tracer, py::handle object) {
  if (!PyTuple_CheckExact(object.ptr()) || !tracer.path.frames.back().code->compares_identities()) {
    return tracer.constant(object);
  }
  return tracer.fetch(
      {.kind = Guard::Kind::fetch_constant, .object = py::reinterpret_borrow<py::object>(object)},
      "(a constant)");
}

using O = Opcode;

class Executor {
 public:
  Executor(Tracer& tracer, py::object& keyword_names)
      : tracer_(tracer),
        frame_(tracer.path.frames.back()),
        locals_(frame_.locals),
        stack_(frame_.stack),
        keyword_names_(keyword_names) {}

  void run(const BytecodeInstruction& step) { execute(step); }

 private:
  void push(Var variable) { stack_.push_back(variable); }
  Var& at_depth(int depth) { return stack_.at(stack_.size() - depth); }
  /// For an instruction that only moves it.
  Var pop_unseen() {
    Var top = at_depth(1);
    stack_.pop_back();
    return top;
  }
  Var pop() { return unmixed(pop_unseen()); }
  /// Deepest first.
  Vars pop(int count) {
    Vars popped(stack_.end() - count, stack_.end());
    stack_.resize(stack_.size() - count);
    std::ranges::for_each(popped, unmixed);
    return popped;
  }

  static Var defined(Var variable) {
    if (variable == nullptr) throw Unsupported(Why::unset_variable);
    return variable;
  }

  Var content_of_cell(size_t local) {
    return defined(load_from_cell(tracer_, locals_[local], frame_.code->name_of_local(local)));
  }

  void enter_context(Var manager) {
    if (tracer_.as<var::ErrorState>(manager) == nullptr) throw Unsupported(Why::with_statement);
    push(tracer_.make(var::Method{manager, "__exit__"}));
    push(call_error_state_method(tracer_, manager, "__enter__"));
  }

  Var load_special(Var owner, const py::object& name) {
    if (tracer_.as<var::ErrorState>(owner) != nullptr) return tracer_.make(var::Method{owner, to_utf8(name)});
    Var method =
        tracer_.as<var::Object>(owner) == nullptr
            ? nullptr
            : tracer_.fetch(
                  {.kind = Guard::Kind::fetch_bound_special, .subject = owner->slot.value(), .object = name},
                  tracer_.label_of(owner) + "." + to_utf8(name));
    if (method == nullptr) throw Unsupported(Why::with_object);
    return method;
  }

  void load_attribute_onto_stack(const py::object& name) {
    Var owner = pop();
    const bool is_listed = std::holds_alternative<var::Listed>(owner->state);
    Var found = is_listed
                    ? load_listed_attribute(tracer_, owner, name, (*frame_.code)[frame_.next].starts_group())
                    : load_attribute(tracer_, owner, name);
    // Python could not take over between the getter's return and the null that goes with its result.
    if (std::holds_alternative<var::Entering>(found->state) && !(*frame_.code)[frame_.next].starts_group()) {
      throw Unsupported(Why::called_property);
    }
    push(found);
  }

  void format(bool has_specification) {
    const py::object specification = has_specification ? tracer_.value_of(pop(), "a format") : py::str();
    push(tracer_.constant(owned(PyObject_Format(text_operand(pop()).ptr(), specification.ptr()))));
  }

  py::object text_operand(Var variable) {
    const auto* constant = tracer_.as<var::Constant>(variable);
    // Pinning a number that changes would capture again at each call, and NumPy's print options may change.
    if ((constant == nullptr && tracer_.as<var::Sequence>(variable) == nullptr) ||
        (constant != nullptr && PyArray_IsScalar(constant->value.ptr(), Generic))) {
      throw Unsupported(Why::formatting);
    }
    py::object known = tracer_.known_value(variable);
    if (!known) throw Unsupported(Why::formatting);
    return known;
  }

  void build_from_constants(const BytecodeInstruction& step) {
    if (step.opcode == O::convert) {
      const auto convert = std::array{PyObject_Str, PyObject_Repr, PyObject_ASCII}.at(step.argument - 1);
      push(tracer_.constant(owned(convert(text_operand(pop()).ptr()))));
      return;
    }
    Var items = tracer_.tuple(pop(step.argument));
    if (step.opcode == O::build_string) {
      push(tracer_.constant(py::str().attr("join")(tracer_.value_of(items, "a part of a string"))));
      return;
    }
    push(tracer_.make(var::Set{}));
    add_to_set(tracer_, at_depth(1), items);
  }

  void unpack(int before, bool has_star, int after) {
    Vars items = items_of(tracer_, used_up(tracer_, pop()));
    if (has_star ? std::ssize(items) < before + after : std::ssize(items) != before) {
      throw Unsupported(Why::unpack_count);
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

  /// Null unless the list that is being built is a comprehension's.
  Var iterator_of_comprehension() {
    const BytecodeInstruction& next = (*frame_.code)[frame_.next];
    const bool brings_iterator =
        next.opcode == O::load_local || (next.opcode == O::swap && next.argument == 2);
    if (!brings_iterator || (*frame_.code)[frame_.next + 1].opcode != O::next_or_jump) return nullptr;
    return next.opcode == O::load_local ? locals_[next.argument] : at_depth(1);
  }

  void build_list_onto_stack(int count) {
    // Seeing it grow would take another try.
    Var iterator = count == 0 ? iterator_of_comprehension() : nullptr;
    const bool will_grow = iterator != nullptr && best_plan_for(tracer_, iterator) == LoopPlan::native &&
                           items_left(tracer_, iterator).value_or(INT64_MAX) > most_unrolled_iterations;
    push(build_list(tracer_, pop(count), will_grow));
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
    const Code& code = *frame_.code;
    for (size_t local = code.bytecode.locals - code.bytecode.free_variables; local < code.bytecode.locals;
         ++local) {
      if (code.name_of_local(local) != "__class__" || code.raw().co_argcount == 0) continue;
      const bool is_shared = code.object.attr("co_cellvars").contains(code.name_of_local(0));
      return {{content_of_cell(local), is_shared ? content_of_cell(0) : defined(unmixed(locals_[0]))}, {}};
    }
    throw Unsupported(Why::super_outside_method);
  }

  void call_with_stack_arguments(int count) {
    const py::tuple names = keyword_names_ ? std::exchange(keyword_names_, {}) : py::tuple();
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
        if (!PyUnicode_CheckExact(key.ptr())) throw Unsupported(Why::keyword_not_string);
        arguments.keywords.emplace_back(key.cast<std::string>(), value);
      }
    }
    arguments.positional = items_of(tracer_, used_up(tracer_, pop()));
    finish_call(arguments);
  }

  void make_function(int parts) {
    var::Function function{tracer_.as<var::Constant>(pop())->value, frame_.globals_owner};
    function.closure = (parts & has_closure) != 0 ? pop() : tracer_.tuple({});
    function.annotations = (parts & has_annotations) != 0 ? pop() : tracer_.constant(py::none());
    function.keyword_defaults = (parts & has_keyword_defaults) != 0 ? pop() : tracer_.make(var::Dict{});
    function.defaults = (parts & has_defaults) != 0 ? pop() : tracer_.tuple({});
    push(tracer_.make(std::move(function)));
  }

  /// Gives whether it has run the whole statement.
  bool run_masked_update() {
    const std::optional<MaskedUpdate> update = masked_update_here(tracer_);
    if (!update) return false;
    execute((*frame_.code)[update->operand]);
    Var operand = pop();
    if (!update_under_mask(tracer_, unmixed(at_depth(2)), unmixed(at_depth(1)), update->op, operand)) {
      return false;
    }
    pop(4);
    frame_.next = update->end;
    return true;
  }

  /// The instructions that take two operands and leave at most one result.
  void execute_on_pair(const BytecodeInstruction& step, const py::object& name) {
    Var upper = pop();
    Var lower = pop();
    switch (step.opcode) {
      case O::operate:
        push(operate_on_popped(tracer_, static_cast<Operator>(step.argument), lower, upper));
        break;
      case O::operate_in_place:
        push(operate(tracer_, static_cast<Operator>(step.argument), {lower, upper}, true));
        break;
      case O::import_name: push(import_loaded_module(tracer_, name, lower, upper)); break;
      case O::is: {
        Var is_it = compare_listed(tracer_, lower, upper);
        push(is_it != nullptr ? is_it : tracer_.constant(py::bool_(is_same_object(tracer_, lower, upper))));
        break;
      }
      case O::contains: push(membership(tracer_, upper, lower)); break;
      case O::load_item: {
        const bool ends_group = (*frame_.code)[frame_.next].starts_group();
        push((ends_group ? choose_item : load_item)(tracer_, lower, upper));
        break;
      }
      case O::store_item: store_item(tracer_, lower, upper, pop()); break;
      case O::store_attribute: store_attribute(tracer_, upper, name, lower); break;
      case O::dict_insert: store_item(tracer_, at_depth(step.argument), lower, upper); break;
      default: throw InternalError("a decoder gave an instruction that capture does not know");
    }
  }

  void extend_container(const BytecodeInstruction& step) {
    Var added = pop();
    Var container = at_depth(step.argument);
    if (step.opcode == O::set_add || step.opcode == O::set_update) {
      add_to_set(tracer_, container, step.opcode == O::set_add ? tracer_.tuple({added}) : added);
      return;
    }
    if (step.opcode == O::list_append || step.opcode == O::list_extend) {
      call_container_method(tracer_, container, step.opcode == O::list_append ? "append" : "extend",
                            {{step.opcode == O::list_append ? added : used_up(tracer_, added)}, {}});
      return;
    }
    for (const auto& [key, value] : dict_of(tracer_, added).items) {
      Var name = tracer_.constant(key);
      if (step.opcode == O::dict_merge && contains(tracer_, container, name)) {
        throw Unsupported(Why::keyword_twice);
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
    if (step.opcode == O::load_item && run_masked_update()) return;
    switch (step.opcode) {
      case O::unsupported: throw Unsupported(step.reason);
      case O::raise: throw Unsupported(Why::raise_statement);
      case O::store_global: store_global(tracer_, object, pop()); break;
      case O::pop: pop(); break;
      case O::copy: push(at_depth(argument)); break;
      case O::swap: std::swap(at_depth(1), at_depth(argument)); break;
      case O::push_null: push(nullptr); break;
      case O::load_constant: push(constant_of(tracer_, object)); break;
      case O::load_local: push(defined(locals_[argument])); break;
      case O::take_local: push(std::exchange(locals_[argument], nullptr)); break;
      case O::store_local: locals_[argument] = pop_unseen(); break;
      case O::delete_local: defined(std::exchange(locals_[argument], nullptr)); break;
      case O::make_cell: locals_[argument] = tracer_.make(var::Cell{locals_[argument]}); break;
      case O::load_from_cell: push(content_of_cell(argument)); break;
      case O::store_to_cell: store_to_cell(tracer_, locals_[argument], pop()); break;
      case O::load_global: push(load_global(tracer_, object)); break;
      case O::load_attribute: load_attribute_onto_stack(object); break;
      case O::load_special: push(load_special(pop(), object)); break;
      case O::enter_context: enter_context(pop()); break;
      case O::logical_not: push(negation_of(tracer_, pop())); break;
      case O::build_tuple: push(tracer_.tuple(pop(argument))); break;
      case O::build_list: build_list_onto_stack(argument); break;
      case O::build_slice: build_slice(argument); break;
      case O::build_set:
      case O::build_string:
      case O::convert: build_from_constants(step); break;
      case O::format: format(argument == 1); break;
      case O::build_dict: build_dict_from_pairs(argument); break;
      case O::build_dict_with_keys: {
        const Vars keys = items_of(tracer_, pop());
        build_dict(keys, pop(argument));
        break;
      }
      case O::set_add:
      case O::set_update:
      case O::list_append:
      case O::list_extend:
      case O::dict_update:
      case O::dict_merge: extend_container(step); break;
      case O::list_to_tuple: push(tracer_.tuple(items_of(tracer_, pop()))); break;
      case O::unpack: unpack(argument, false, 0); break;
      case O::unpack_with_star: unpack(argument % 256, true, argument / 256); break;
      case O::name_keywords: keyword_names_ = object ? object : tracer_.value_of(pop(), "a keyword"); break;
      case O::call: call_with_stack_arguments(argument); break;
      case O::call_unpacked: call_unpacked(argument == 1); break;
      case O::make_function: make_function(argument); break;
      case O::get_iterator: push(iterate_in_loop(tracer_, pop())); break;
      default: execute_on_pair(step, object);
    }
  }

  Tracer& tracer_;
  Frame& frame_;
  Vars& locals_;
  Vars& stack_;
  py::object& keyword_names_;
};

}  // namespace

void execute(Tracer& tracer, const BytecodeInstruction& step, py::object& keyword_names) {
  tracer.outside.written_borrowed.clear();
  Executor(tracer, keyword_names).run(step);
  write_back_borrowed(tracer);
}

}  // namespace jitscope::python
