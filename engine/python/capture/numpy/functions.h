#pragma once

#include <string>
#include <vector>

#include "engine/ops/traits.h"
#include "engine/python/capture/tracer.h"

namespace jitscope::python {

/// Null if the function is not captured. `name` is its library_name.
Var call_numpy_function(Tracer& tracer, const py::object& function, const std::string& name,
                        const Arguments& arguments);
Var call_array_method(Tracer& tracer, Var array, const std::string& name, const Arguments& arguments);
Var load_array_attribute(Tracer& tracer, Var array, const std::string& name);
void store_array_attribute(Tracer& tracer, Var array, const std::string& name, Var value);

/// Of a function, named without "numpy.", or of a method. Mixed precision leaves alone one that no table has.
ops::Traits traits_of_function(std::string_view name);

/// "np.sum" for a function and ".sum" for a method, sorted.
std::vector<std::string> captured_numpy_names();

}  // namespace jitscope::python
