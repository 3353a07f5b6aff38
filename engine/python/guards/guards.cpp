#include "engine/python/guards/guards.h"

#include <bit>

#include "engine/core/clock.h"
#include "engine/python/api/plain_dicts.h"
#include "engine/python/guards/guard_text.h"

namespace jitscope::python {
namespace {

bool belongs_in_signature(const Guard& guard, const GuardNote& note) {
  using Kind = Guard::Kind;
  if (guard.kind == Kind::is_array || guard.kind == Kind::has_extents || guard.kind == Kind::has_items) {
    return true;
  }
  // A label such as "len(xs)" or "add(n, 1)".
  const bool is_computed = note.subject.ends_with(')');
  if (is_computed || guard.kind != Kind::has_type) return !is_computed && guard.kind == Kind::equals;
  const py::object type = guard.object();
  return type.ptr() == reinterpret_cast<PyObject*>(&PyFloat_Type) ||
         type.ptr() == reinterpret_cast<PyObject*>(&PyLong_Type);
}

}  // namespace

int64_t SymbolSource::read(const Slots& slots) const {
  PyObject* object = slots[slot];
  switch (kind) {
    case Symbol::Kind::extent: return PyArray_DIM(as_array(object), axis);
    case Symbol::Kind::length: return is_plain_dict(object) ? PyDict_GET_SIZE(object) : Py_SIZE(object);
    case Symbol::Kind::real: return std::bit_cast<int64_t>(PyFloat_AS_DOUBLE(object));
    case Symbol::Kind::integer: break;
  }
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  return overflow == 0 ? value : PyObject_Hash(object) ^ INT64_MIN;
}

Missed::Difference Guards::explain_failure(uint32_t guard, const Slots& slots) const {
  const std::string now = describe_fact(checks[guard], !checks[guard].expected, slots, labels);
  const GuardNote& note = notes[guard];
  return {note.subject, note.fact, now == note.fact ? "another one" : now, note.file, note.line};
}

std::vector<double> Guards::time_each(Slots& slots) const {
  // Most guards are faster than the clock, so they run many times. One that compares contents is not.
  constexpr int repeats = 32;
  constexpr int64_t slow_ns = 2000;
  std::vector<double> each_ns;
  slots.forget_fetched();
  for (const Guard& guard : checks) {
    const Slot size = slots.size();
    const auto time = [&](int count) -> std::optional<double> {
      const int64_t start_ns = now_ns();
      for (int round = 0; round < count; ++round) {
        slots.truncate(size);
        if (guard.test(slots) != guard.expected) return std::nullopt;
      }
      return static_cast<double>(now_ns() - start_ns) / count;
    };
    std::optional<double> taken_ns = time(1);
    if (taken_ns) taken_ns = time(*taken_ns < slow_ns ? repeats : 1);
    if (!taken_ns) return {};
    each_ns.push_back(*taken_ns);
  }
  return each_ns;
}

std::string Guards::signature(std::string number_rules) const {
  std::string text = std::move(number_rules);
  for (size_t position = 0; position < checks.size(); ++position) {
    if (!belongs_in_signature(checks[position], notes[position])) continue;
    text += (text.empty() ? "" : ", ") + notes[position].subject + ": " + notes[position].fact;
  }
  return text;
}

}  // namespace jitscope::python
