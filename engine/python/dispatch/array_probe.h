#pragma once

#include "engine/python/api/numpy_api.h"
#include "engine/python/api/slots.h"
#include "engine/python/bytecode/code.h"
#include "engine/python/bytecode/running_frame.h"

/// Guesses whether a Python function works on arrays. It runs no user code, and looks at few objects.
namespace jitscope::python {

enum class Evidence : uint8_t {
  none,
  numpy,  ///< A NumPy function or random generator, which may make arrays or only work on numbers.
  array,
};

/// Cheap enough for every call.
Evidence glance_at_arguments(const VectorCall& call);

/// Follows the arguments, closure, defaults and globals, through containers and the attributes that the code
/// names.
Evidence search_call(const VectorCall& call);
/// The same for a loop that is about to be taken over, from the variables that it reads.
Evidence search_loop(const Code& code, RunningFrame frame);
Evidence search_result(PyObject* result);

}  // namespace jitscope::python
