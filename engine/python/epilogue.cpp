#include "engine/python/epilogue.h"

namespace jitscope::python {
namespace {

using Kind = Epilogue::Step::Kind;

template <class Sequence>
py::object sequence_of(const Epilogue::Step& step, const Slots& slots) {
  Sequence items(step.operands.size());
  for (size_t position = 0; position < step.operands.size(); ++position) {
    PySequence_Fast_ITEMS(items.ptr())[position] = Py_NewRef(slots[step.operands[position]]);
  }
  return items;
}

py::object build(const Epilogue::Step& step, const Slots& slots) {
  const auto operand = [&](size_t position) { return slots[step.operands[position]]; };
  switch (step.kind) {
    case Kind::constant: return step.object;
    case Kind::view: return owned(new_view(step.view, operand(0)));
    case Kind::scalar: return owned(PyArray_Return(as_array(Py_NewRef(operand(0)))));
    case Kind::convert: return owned(PyObject_CallOneArg(step.object.ptr(), operand(0)));
    case Kind::tuple: return sequence_of<py::tuple>(step, slots);
    case Kind::list: return sequence_of<py::list>(step, slots);
    case Kind::slice: return owned(PySlice_New(operand(0), operand(1), operand(2)));
    case Kind::dict: break;
  }
  py::dict dict;
  for (size_t position = 0; position < step.operands.size(); ++position) {
    dict[PyTuple_GET_ITEM(step.object.ptr(), position)] = py::handle(operand(position));
  }
  return dict;
}

}  // namespace

py::object Epilogue::run(Slots& slots) const {
  for (const Step& step : steps) slots.append(build(step, slots).release().ptr());
  for (const AttributeStore& store : stores) py::setattr(slots[store.owner], store.name, slots[store.value]);
  return py::reinterpret_borrow<py::object>(slots[result]);
}

}  // namespace jitscope::python
