#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <nlohmann/json.hpp>

#include "engine/core/clock.h"
#include "storage/export/export.h"
#include "storage/read/samples.h"

namespace jitscope::storage {
namespace {

using Json = nlohmann::json;

std::string dumped(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json describe_frame(const StackFrame& frame) {
  if (frame.is_line()) return {{"name", frame.name}, {"file", frame.file}, {"line", frame.line}};
  const std::string name = (frame.role == StackFrame::Role::jitscope ? "jitscope: " : "") + frame.name;
  return {{"name", frame.detail.empty() ? name : fmt::format("{} ({})", name, frame.detail)}};
}

void write_profile(OutputFile& file, const StackTable& stacks, const std::string& name,
                   const std::vector<const StackSample*>& samples) {
  int64_t total_ns = 0;
  for (const StackSample* sample : samples) total_ns += sample->duration_ns;
  file.write(
      fmt::format(R"({{"type":"sampled","name":{},"unit":"seconds","startValue":0,"endValue":{},"samples":[)",
                  dumped(name), to_seconds(total_ns)));
  const char* comma = "";
  for (const StackSample* sample : samples) {
    std::vector<FrameId> frames = stacks.frames_of(sample->stack);
    // The format has no kinds, so waiting is a frame of its own, after all the others.
    if (sample->kind == TimeKind::waiting) frames.push_back(stacks.frames.size());
    file.write(fmt::format("{}[{}]", std::exchange(comma, ","), fmt::join(frames, ",")));
  }
  file.write(R"(],"weights":[)");
  comma = "";
  for (const StackSample* sample : samples) {
    file.write(fmt::format("{}{}", std::exchange(comma, ","), to_seconds(sample->duration_ns)));
  }
  file.write("]}");
}

}  // namespace

void export_speedscope(SessionReader& session, OutputFile& file) {
  const Samples samples = SampleReader().read(session);
  if (samples.empty()) throw UserError("the session holds no samples; record the program again to get them");
  // Each process's main thread comes first.
  std::map<std::tuple<int64_t, bool, ThreadId>, std::vector<const StackSample*>> by_thread;
  samples.for_each_in(
      {}, [&](const Samples::Block& block, const StackSample& sample, int64_t /*duration_ns*/) {
        by_thread[{block.process, !samples.is_main({block.process, sample.thread}), sample.thread}].push_back(
            &sample);
      });

  Json frames = Json::array();
  for (const StackFrame& frame : samples.stacks->frames) frames.push_back(describe_frame(frame));
  frames.push_back({{"name", "(waiting)"}});
  file.write(fmt::format(
      R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","name":{},"exporter":"jitscope@{}",)"
      R"("activeProfileIndex":0,"shared":{{"frames":{}}},"profiles":[)",
      dumped(session.info().program), JITSCOPE_VERSION, dumped(frames)));
  const char* comma = "\n";
  for (const auto& [key, own] : by_thread) {
    const ThreadKey thread{std::get<0>(key), std::get<2>(key)};
    const ProcessInfo* process = session.info().find_process(thread.first);
    const bool names_process = session.info().processes.size() > 1 && process != nullptr;
    file.write(std::exchange(comma, ",\n"));
    write_profile(file, *samples.stacks,
                  samples.name_of(thread) + (names_process ? " of " + process->label() : ""), own);
  }
  file.write("\n]}\n");
}

}  // namespace jitscope::storage
