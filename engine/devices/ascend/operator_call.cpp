#include "engine/devices/ascend/operator_call.h"

#include <fmt/format.h>

#include <array>

#include "engine/core/errors.h"
#include "engine/core/overloaded.h"
#include "engine/reasons/why.h"

namespace jitscope::ascend {

int code_of(DType dtype) {
  // In the order of DType.
  static constexpr std::array<int, dtype_table.size()> codes{12, 2, 6, 3, 9, 4, 7, 8, 10, 1, 0, 11, 16, 17};
  return codes[static_cast<size_t>(dtype)];
}

PreparedCall::PreparedCall(const Cann& cann, const OperatorCall& call)
    : cann_(cann), name_(call.name), operator_(cann.find_operator(call.name)) {
  const Overloaded as_word{
      [&](OperatorCall::Result) { return describe(call.result); },
      [&](const TensorView& view) { return describe(view); },
      [&](Scalar number) {
        return keep(cann.create_scalar(&number.bits, code_of(number.dtype)), cann.destroy_scalar);
      },
      [&](const Integers& axes) {
        return keep(cann.create_integers(axes.data(), axes.size()), cann.destroy_integers);
      },
      [](int64_t integer) -> intptr_t { return integer; },
  };
  std::vector<intptr_t> words;
  words.reserve(call.arguments.size());
  descriptors_.reserve(call.arguments.size());
  for (const OperatorCall::Argument& argument : call.arguments) {
    words.push_back(std::visit(as_word, argument));
  }

  const Status outcome = call.prepare(operator_.prepare, words.data(), &workspace_bytes_, &executor_);
  if (outcome == status::success) return;
  // An operator that finds no kernel for one of its steps reports that step's null result.
  if (outcome == status::bad_dtype_or_shape || outcome == status::no_kernel ||
      outcome == status::internal_null) {
    cann.forget_error();
    throw Unsupported(Why::ascend_operands, name_, outcome);
  }
  cann.check(outcome, fmt::format("aclnn{}GetWorkspaceSize", name_));
}

PreparedCall::~PreparedCall() {
  // CANN's documents allow this only for a repeatable one, but its source frees any.
  if (!is_spent() && cann_.destroy_executor != nullptr) cann_.destroy_executor(executor_);
}

intptr_t PreparedCall::keep(Handle descriptor, Status (*destroy)(const void*)) {
  if (descriptor == nullptr) {
    throw DeviceError(fmt::format("CANN cannot describe an argument of aclnn{}", name_));
  }
  descriptors_.emplace_back(descriptor, destroy);
  return reinterpret_cast<intptr_t>(descriptor);
}

intptr_t PreparedCall::describe(const TensorView& view) {
  constexpr int plain_format = 2;
  Integers strides = view.strides;
  int64_t reach = view.offset + 1;
  int64_t dense_stride = 1;
  for (size_t axis = strides.size(); axis-- > 0;) {
    // Whatever the stride of a lone item, CANN should see that the array needs no hidden copy.
    if (view.shape[axis] == 1) strides[axis] = dense_stride;
    dense_stride *= view.shape[axis];
    reach += (view.shape[axis] - 1) * strides[axis];
  }
  return keep(cann_.create_tensor(view.shape.data(), view.shape.size(), code_of(view.dtype), strides.data(),
                                  view.offset, plain_format, &reach, 1, reinterpret_cast<void*>(view.block)),
              cann_.destroy_tensor);
}

void PreparedCall::try_to_make_repeatable() {
  is_repeatable_ = cann_.make_repeatable != nullptr && cann_.destroy_executor != nullptr &&
                   cann_.make_repeatable(executor_) == status::success;
  if (!is_repeatable_) cann_.forget_error();
}

void PreparedCall::launch(DeviceAddress workspace, Handle stream) {
  Handle executor = is_repeatable_ ? executor_ : std::exchange(executor_, nullptr);
  const Status outcome =
      operator_.launch(reinterpret_cast<void*>(workspace), workspace_bytes_, executor, stream);
  if (outcome != status::success) cann_.check(outcome, fmt::format("aclnn{}", name_));
}

}  // namespace jitscope::ascend
