#include "app/cli/examples.h"

#include <fmt/format.h>

#include <array>

namespace jitscope::cli {
namespace {

struct Example {
  std::string_view command;
  std::string_view arguments;
  bool is_a_first_step = false;
};

constexpr std::array examples{
    Example{"record", "-o run.jitscope train.py --epochs 3", true},
    Example{"record", "-o run.jitscope --profile tuned.json --include mylib -m mylib.train"},
    Example{"record", "-o run.jitscope --no-source --max-size 100MB server.py"},
    Example{"report", "run.jitscope", true},
    Example{"report", "run.jitscope --json"},
    Example{"replay", "run.jitscope --set limit_count=32", true},
    Example{"replay", "run.jitscope --set mode=eager --function step"},
    Example{"tune", "run.jitscope -o tuned.json", true},
    Example{"tune", "run.jitscope -o small.json --memory-budget 64MB"},
    Example{"verify", "--profile tuned.json train.py --epochs 1", true},
    Example{"verify", "--set math=fast --runs 5 --json train.py"},
    Example{"run", "--profile tuned.json train.py --epochs 3", true},
    Example{"run", "--include mylib -m mylib.train"},
    Example{"gui", "run.jitscope", true},
    Example{"set", "run.jitscope adj_coef=0.5 limit_count=16"},
    Example{"pin", "run.jitscope 12"},
    Example{"unpin", "run.jitscope 12"},
    Example{"evict", "run.jitscope 12 --process 4711"},
    Example{"compare", "before.jitscope after.jitscope --fail-over 5"},
    Example{"export", "run.jitscope --format perfetto -o trace.json"},
    Example{"export", "run.jitscope --format csv --table evictions -o evictions.csv"},
    Example{"merge", "-o cluster.jitscope parts/*.jitscope"},
    Example{"devices", "--json"},
    Example{"example", "quakes"},
};

}  // namespace

std::string examples_for(std::string_view command) {
  std::string text = "Examples:\n";
  for (const Example& example : examples) {
    if (command.empty() ? example.is_a_first_step : example.command == command) {
      text += fmt::format("  jitscope {} {}\n", example.command, example.arguments);
    }
  }
  return text;
}

}  // namespace jitscope::cli
