#pragma once

/// Those of CPython 3.11 that stand-ins and pads need. Its own header defines them as macros.
namespace jitscope::python::op311 {

inline constexpr int cache = 0;
inline constexpr int unary_positive = 10;
inline constexpr int return_value = 83;
inline constexpr int for_iter = 93;
inline constexpr int load_const = 100;
inline constexpr int jump_forward = 110;
inline constexpr int jump_if_false_or_pop = 111;
inline constexpr int jump_if_true_or_pop = 112;
inline constexpr int pop_jump_forward_if_false = 114;
inline constexpr int pop_jump_forward_if_true = 115;
inline constexpr int send_value = 123;
inline constexpr int pop_jump_forward_if_not_none = 128;
inline constexpr int pop_jump_forward_if_none = 129;
inline constexpr int jump_backward_no_interrupt = 134;
inline constexpr int jump_backward = 140;
inline constexpr int extended_arg = 144;
inline constexpr int pop_jump_backward_if_not_none = 173;
inline constexpr int pop_jump_backward_if_none = 174;
inline constexpr int pop_jump_backward_if_false = 175;
inline constexpr int pop_jump_backward_if_true = 176;

}  // namespace jitscope::python::op311
