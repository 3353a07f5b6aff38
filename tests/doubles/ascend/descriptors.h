#pragma once

// What the double's operators are built on: descriptors, and the two phases of a call.

#include "tests/doubles/ascend/arrays.h"
#include "tests/doubles/ascend/runtime.h"

namespace cann_double {

struct TensorTag;
struct ScalarTag;
struct IntegersTag;
struct ExecutorTag;
using Tensor = const TensorTag*;
using Scalar = const ScalarTag*;
using Integers = const IntegersTag*;
using Executor = ExecutorTag*;

/// What the first phase of an operator settles.
struct Plan {
  Array input(Tensor tensor, Types accepted);
  Array output(Tensor tensor, Types accepted, const Shape& shape);
  /// With the shape that it has.
  Array output(Tensor tensor, Types accepted);
  Array number(Scalar scalar);
  Shape integers(Integers list);

  std::function<void()> compute;
  /// As with CANN's operators that copy inside.
  bool refuses_marking = false;
  bool may_overlap = false;

  std::vector<const void*> descriptors;
  std::vector<Array> inputs;
  Array result;
};

int first_phase(const char* name, uint64_t* workspace_bytes, Executor* executor,
                const std::function<void(Plan&)>& settle);
int second_phase(const char* name, void* workspace, uint64_t workspace_bytes, Executor executor,
                 void* stream);

Shape broadcast(const Shape& one, const Shape& other);

}  // namespace cann_double

#define UNPARENTHESISED(...) __VA_ARGS__

/// Both phases of an operator. The last argument fills in `plan`.
#define OPERATOR(Name, parameters, ...)                                                          \
  extern "C" int aclnn##Name##GetWorkspaceSize(UNPARENTHESISED parameters, uint64_t* bytes,      \
                                               Executor* executor) {                             \
    return first_phase("aclnn" #Name, bytes, executor, [&](Plan& plan) { __VA_ARGS__; });        \
  }                                                                                              \
  extern "C" int aclnn##Name(void* workspace, uint64_t bytes, Executor executor, void* stream) { \
    return second_phase("aclnn" #Name, workspace, bytes, executor, stream);                      \
  }
