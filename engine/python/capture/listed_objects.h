#pragma once

#include "engine/python/capture/call_operands.h"

/// The instances, tuples and small arrays in a list, as a graph takes them by a position that only the run
/// knows.
///
/// An instance stays in its list, and routines read and assign its attributes. An array is *borrowed*: the
/// graph works on a copy, and writes each change back at once. An exit finds either by its position again.
/// That holds because a graph only appends to such a list, and no other thread exists.
namespace jitscope::python {

/// Of the items of a list or tuple in a slot, if they seem alike. A constant `position` makes only that item
/// count.
std::optional<Form> listed_form(Tracer& tracer, Var list, std::optional<int64_t> position = std::nullopt);
/// Whether its class derives from `object` alone, and reads attributes in the usual way.
bool is_plain_instance(PyObject* object);
/// Gives `place` its class, that of `model`, which stands for all such instances. Gives their form.
Form take_as_model(Tracer& tracer, var::Listed& place, Var model);
/// Some of its items, to see what they are like.
std::vector<py::object> sample_of(py::handle list);
/// For a loop, which may check only before it branches on whether there is another item.
void check_listed(Tracer& tracer, Var list, const Size& position, Form form);
Var take_listed(Tracer& tracer, Var list, const Size& position, Form form);
/// So that a list which is empty now can be read.
void note_appended(Tracer& tracer, Slot list, Var value);
/// Starts the capture again, to reach that list's items through guards or Python. Does nothing if it has
/// before.
void close_list(Tracer& tracer, Slot list);

/// One of two forms makes a Choice. `failure` is empty if the form has been checked.
Var read_listed(Tracer& tracer, const var::Listed& place, const std::vector<Form>& forms,
                const std::vector<Slot>& other_owners, const Reason& failure);
/// `left is right`, for a listed instance and another object. Null for any others.
Var compare_listed(Tracer& tracer, Var left, Var right);

/// What a root is a copy of, or null.
Var source_of_borrowed(const Tracer& tracer, ValueId root);
/// The same, for the root under a variable; or the variable, if it is Listed.
const var::Listed* listed_behind(const Tracer& tracer, Var variable);
/// Before a store: checks that no borrowed array would miss it.
void prepare_write(Tracer& tracer, ValueId root);
/// After each instruction.
void write_back_borrowed(Tracer& tracer);

/// At the end of a capture. Throws Unsupported if it keeps an item in a register that it may also write back.
void refuse_stale_inputs(const Tracer& tracer);

/// Gives an object away, as `CallOperands::give`. An array that the program goes on using is borrowed back.
class Gift {
 public:
  Gift(Tracer& tracer, CallOperands& operands, Var value, const Reason& refusal);

  ObjectPlan plan;

  [[nodiscard]] bool is_kept() const { return kept_.has_value(); }
  /// Once it is there.
  void borrow_from(const var::Listed& place);

 private:
  Tracer& tracer_;
  std::optional<ValueId> kept_;
};

}  // namespace jitscope::python
