#include "engine/python/bytecode/loop_pads.h"

#if PY_MINOR_VERSION == 11

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "engine/python/bytecode/exception_table.h"
#include "engine/python/bytecode/line_table.h"
#include "engine/python/bytecode/opcodes_311.h"

namespace jitscope::python {
namespace {

namespace py = pybind11;

constexpr std::array forward_jumps{op311::for_iter,
                                   op311::send_value,
                                   op311::jump_forward,
                                   op311::jump_if_false_or_pop,
                                   op311::jump_if_true_or_pop,
                                   op311::pop_jump_forward_if_false,
                                   op311::pop_jump_forward_if_true,
                                   op311::pop_jump_forward_if_none,
                                   op311::pop_jump_forward_if_not_none};
constexpr std::array jumps_of_loops{op311::jump_backward, op311::pop_jump_backward_if_false,
                                    op311::pop_jump_backward_if_true, op311::pop_jump_backward_if_none,
                                    op311::pop_jump_backward_if_not_none};

int prefixes_for(int argument) {
  return int{argument > 0xFF} + int{argument > 0xFFFF} + int{argument > 0xFFFFFF};
}

/// Without the jump over it.
int units_of_pad(Py_ssize_t gate) { return 2 + prefixes_for(static_cast<int>(gate)); }

void write_instruction(int opcode, int argument, int prefixes, std::string& bytes) {
  for (; prefixes >= 0; --prefixes) {
    bytes += static_cast<char>(prefixes == 0 ? opcode : op311::extended_arg);
    bytes += static_cast<char>(argument >> (8 * prefixes));
  }
}

/// Lays the code out anew. Everything after a pad moves, so jumps may need longer arguments.
class PadInserter {
 public:
  explicit PadInserter(py::handle code)
      : code_(code),
        gate_(static_cast<int>(py::len(code.attr("co_consts")))),
        pad_units_(units_of_pad(gate_)) {
    read(code.attr("co_code").cast<std::string>());
    while (place_all()) {
    }
  }

  [[nodiscard]] std::string instructions() const {
    std::string bytes;
    for (const Placed& each : placed_) {
      if (each.has_pad) {
        write_instruction(op311::jump_forward, pad_units_, 0, bytes);
        write_instruction(op311::load_const, gate_, prefixes_for(gate_), bytes);
        write_instruction(op311::pop_jump_forward_if_true, 0, 0, bytes);
      }
      write_instruction(each.opcode, each.argument, each.prefixes, bytes);
      bytes.append(2 * static_cast<size_t>(each.caches), '\0');
    }
    return bytes;
  }

  [[nodiscard]] std::string exception_table() const {
    const auto moved = [&](int unit) { return unit == 0 ? 0 : placed_[position_of_unit_[unit - 1]].end(); };
    std::string bytes;
    for (const HandledRange& row : read_exception_table(code_)) {
      write_exception_row({moved(row.first_unit), moved(row.first_unit + row.units) - moved(row.first_unit),
                           moved(row.target_unit), row.depth_and_lasti},
                          bytes);
    }
    return bytes;
  }

  [[nodiscard]] std::string line_table() const {
    const py::list positions = code_.attr("co_positions")();
    int last_line = code_.attr("co_firstlineno").cast<int>();
    int written = 0;
    std::string bytes;
    for (const Placed& each : placed_) {
      const py::tuple position = positions[each.old_unit];
      const auto part = [&](size_t which) {
        return position[which].is_none() ? -1 : position[which].cast<int>();
      };
      const int units = each.end() - std::exchange(written, each.end());
      if (part(0) < 0) {
        bytes.append(units, unit_without_a_line);
      } else {
        write_location({part(0), part(1) - part(0), part(2) + 1, part(3) + 1}, units, last_line, bytes);
      }
    }
    return bytes;
  }

  [[nodiscard]] int end_of(int old_unit) const { return placed_[position_of_unit_.at(old_unit)].end(); }

 private:
  struct Placed {
    int opcode = 0;
    int argument = 0;
    int old_unit = 0;
    int prefixes = 0;
    int caches = 0;
    /// The old unit that it jumps to, or -1.
    int target = -1;
    bool has_pad = false;
    /// Of its first prefix.
    int start = 0;

    [[nodiscard]] int end() const { return start + prefixes + 1 + caches; }
    [[nodiscard]] bool comes_round() const { return std::ranges::count(jumps_of_loops, opcode) > 0; }
  };

  void read(const std::string& bytes) {
    Placed next;
    for (int unit = 0; 2 * unit < std::ssize(bytes); ++unit) {
      next.opcode = static_cast<uint8_t>(bytes[2 * static_cast<size_t>(unit)]);
      position_of_unit_.push_back(placed_.size() - (next.opcode == op311::cache ? 1 : 0));
      if (next.opcode == op311::cache) {
        ++placed_.back().caches;
        continue;
      }
      next.argument = next.argument << 8 | static_cast<uint8_t>(bytes[2 * static_cast<size_t>(unit) + 1]);
      if (next.opcode == op311::extended_arg) continue;
      next.old_unit = unit;
      next.prefixes = prefixes_for(next.argument);
      if (std::ranges::count(forward_jumps, next.opcode) > 0) next.target = unit + 1 + next.argument;
      if (next.comes_round() || next.opcode == op311::jump_backward_no_interrupt) {
        next.target = unit + 1 - next.argument;
      }
      placed_.push_back(std::exchange(next, {}));
    }
    for (const Placed& each : placed_) {
      if (each.comes_round()) placed_[position_of_unit_.at(each.target)].has_pad = true;
    }
  }

  /// Gives whether a jump has grown.
  bool place_all() {
    int next = 0;
    for (Placed& each : placed_) {
      each.start = next + (each.has_pad ? 1 + pad_units_ : 0);
      next = each.end();
    }
    bool has_grown = false;
    for (Placed& each : placed_) {
      if (each.target < 0) continue;
      each.argument = std::abs(placed_[position_of_unit_.at(each.target)].start - each.end());
      const int needed = prefixes_for(each.argument + (each.comes_round() ? pad_units_ : 0));
      has_grown = has_grown || needed > each.prefixes;
      each.prefixes = std::max(each.prefixes, needed);
    }
    return has_grown;
  }

  py::handle code_;
  int gate_;
  int pad_units_;
  std::vector<Placed> placed_;
  std::vector<size_t> position_of_unit_;
};

}  // namespace

py::object encode_pads(py::handle code, py::handle gate) {
  using namespace py::literals;
  const PadInserter inserter(code);
  return code.attr("replace")("co_code"_a = py::bytes(inserter.instructions()),
                              "co_consts"_a = py::object(code.attr("co_consts")) + py::make_tuple(gate),
                              "co_stacksize"_a = code.attr("co_stacksize").cast<int>() + 1,
                              "co_exceptiontable"_a = py::bytes(inserter.exception_table()),
                              "co_linetable"_a = py::bytes(inserter.line_table()));
}

int end_among_pads(PyObject* padded, int old_unit) {
  return without_pads(padded) == padded ? old_unit + 1 : PadInserter(without_pads(padded)).end_of(old_unit);
}

void aim_back_jump(py::handle padded, int unit, int argument, bool at_the_pad) {
  auto& code = *reinterpret_cast<PyCodeObject*>(padded.ptr());
  const int pad_units = units_of_pad(PyTuple_GET_SIZE(code.co_consts) - 1);
  const int aimed = argument + (at_the_pad ? pad_units : 0);
  // Only arguments change, which is safe under whatever CPython has specialised.
  auto* const bytes = reinterpret_cast<uint8_t*>(code.co_code_adaptive);
  for (int prefix = 0; prefix <= prefixes_for(argument + pad_units); ++prefix) {
    bytes[2 * (unit - prefix) + 1] = static_cast<uint8_t>(aimed >> (8 * prefix));
  }
}

}  // namespace jitscope::python

#endif
