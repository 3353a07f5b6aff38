#pragma once

#include <pybind11/pybind11.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace jitscope::python {

/// An instruction that may spend long in C: an operator, or a call.
struct Operation {
  /// As the source spells it: "np.linalg.solve", ".sum", "a @ b". Empty for a call of something that has no
  /// name there.
  std::string name;
  /// Its operands are these slots of the value stack. The first two of a call hold what is called.
  int first_slot = 0;
  int slots = 0;
  bool is_call = false;
  /// With its caches.
  int units = 1;
};

/// The parts of a code object that `find_operations` reads.
struct RunningCode {
  /// With whatever CPython has specialised.
  std::string instructions;
  std::string exception_table;
  bool is_generator = false;
  /// These give an item of `co_names`, and a local's name.
  std::function<std::string(int)> name_at;
  std::function<std::string(int)> local_at;
};

/// Takes this CPython's tables from the module `dis`, once. It needs the interpreter lock.
void learn_opcodes(pybind11::handle dis);

/// By code unit. It needs no lock, and finds none after an instruction that a debugger has replaced.
std::map<int, Operation> find_operations(const RunningCode& code);
/// The units at which a frame stays once it has returned, in order.
std::vector<int> find_returns(std::string_view instructions);

}  // namespace jitscope::python
