#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/python/capture/tracer.h"

/// The table of functions that a graph calls where it cannot lower them.
namespace jitscope::python {

/// Tries `lower`, and where that throws Unsupported, a call node. `name` is as "numpy.sort", ".sort" or
/// "ufunc.at". A method has no `function`, and its object is the first argument.
Var lower_or_call(Tracer& tracer, const std::string& name, py::handle function, const Arguments& arguments,
                  const std::function<Var()>& lower);
/// The call node alone. Null unless the table has that function.
Var call_library_function(Tracer& tracer, const std::string& name, py::handle function,
                          const Arguments& arguments);

/// Null unless the container is `np.r_`, `np.c_` or `np.mgrid`.
Var index_numpy_helper(Tracer& tracer, Var container, Var index);

std::vector<std::string> called_names();

}  // namespace jitscope::python
