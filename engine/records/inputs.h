#pragma once

#include <array>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/core/contention.h"
#include "engine/records/advice.h"
#include "engine/records/decisions.h"
#include "engine/records/function_info.h"
#include "engine/records/pattern.h"
#include "engine/records/widening.h"
#include "engine/settings/scopes.h"

namespace jitscope {

struct EntryCommand {
  enum class Action : uint8_t { pin, unpin, evict };

  Action action = Action::pin;
  EntryId entry = 0;
};

constexpr std::string_view name_of(EntryCommand::Action action) {
  constexpr std::array<std::string_view, 3> names{"pin", "unpin", "evict"};
  return names[static_cast<size_t>(action)];
}

enum class CodeState : uint8_t { absent, ordered, ready, failed };

/// All that the policy is ever told, besides the beginning and the end of each call. A recording holds every
/// one, which is why a replay decides as the program did.
namespace input {

/// The process or a recording has begun, or a recording has ended. Budgets start afresh.
struct Started {
  bool is_recording = false;
  /// Whether a background compile can run beside the program.
  bool has_spare_core = true;
};

struct Configured {
  /// All that hold now.
  std::vector<SettingChange> changes;
};

/// A function, with what it has from before the recording.
struct Introduced {
  struct Entry {
    EntryId id = 0;
    PatternPtr pattern;
    int64_t nodes = 0;
    int64_t bytes = 0;
    int64_t hits = 0;
    int64_t uses = 0;
    CodeState code = CodeState::absent;
    bool is_refused = false;
    bool is_pinned = false;
    bool is_covered = false;
    std::vector<Decided> verdicts;
  };

  FunctionInfo info;
  /// What its decorator set.
  std::vector<Assignment> own_settings;
  /// The most recently used comes first.
  std::vector<Entry> entries;
  Widening widening;
  Advice advice;
  /// Nobody asked for it to be compiled, so it must first take some time.
  bool waits_for_heat = false;
};

struct Advised {
  Advice advice;
};

struct Captured {
  EntryId entry = 0;
  PatternPtr pattern;
  int64_t duration_ns = 0;
  /// The last input before `may_capture` was asked.
  Tick allowed_at = 0;
};

/// A capture, of an entry or of what follows a callback, ran out of time.
struct Abandoned {
  int64_t duration_ns = 0;
};

/// A compile has been asked for, as `when_to_compile` said for such a call.
struct Ordered {
  EntryId entry = 0;
  bool is_hit = false;
  uint8_t size_class = 0;
  bool waits = false;
};

struct Compiled {
  EntryId entry = 0;
  bool succeeded = true;
  int64_t bytes = 0;
  int64_t duration_ns = 0;
  /// The parts of that for which a caller waited, and which only a process's first compile needs.
  int64_t waited_ns = 0;
  int64_t setup_ns = 0;
  Contention contention = Contention::unknown;
};

/// The code after a callback or a graph break was captured, or compiled.
struct Grew {
  EntryId entry = 0;
  int64_t nodes = 0;
  int64_t bytes = 0;
  int64_t duration_ns = 0;
  int64_t waited_ns = 0;
  int64_t setup_ns = 0;
  std::vector<Symbol> symbols;
  Contention contention = Contention::unknown;
};

/// Its graphs never find anything to do.
struct Idled {
  EntryId entry = 0;
};

struct Commanded {
  EntryCommand command;
};

/// The function has been freed.
struct Retired {};

}  // namespace input

/// storage/format/journal_codec.cpp names each alternative, in this order.
using Input = std::variant<input::Started, input::Configured, input::Introduced, input::Advised,
                           input::Captured, input::Ordered, input::Compiled, input::Grew, input::Idled,
                           input::Commanded, input::Retired, input::Abandoned>;

struct Journaled {
  Tick tick = 0;
  int64_t time_ns = 0;
  FunctionId function = 0;
  Input input;
};

}  // namespace jitscope
