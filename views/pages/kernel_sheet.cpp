#include "views/pages/kernel_sheet.h"

#include <QCoreApplication>
#include <QStringList>

#include "engine/core/hardware.h"
#include "engine/runtime/compile_gate.h"
#include "engine/runtime/host/machine_reach.h"
#include "views/models/presentation.h"

namespace jitscope::views {
namespace {

QString tr(const char* text) { return QCoreApplication::translate("KernelSheet", text); }

QString billions(double count) { return QString::number(count / 1e9, 'f', count < 1e10 ? 1 : 0); }

QString rateText(const QString& form, double rate, double reachable) {
  if (reachable <= 0) return form.arg(billions(rate));
  return tr("%1: %2 of a measured %3")
      .arg(form.arg(billions(rate)), percentText(rate / reachable), billions(reachable));
}

QStringList speedLines(const Outline::Task& task, const storage::TaskFigures& figures, bool isRecordedHere) {
  // On less, the time is that of the launch.
  constexpr double leastBytes = 4096;
  if (figures.total_ns <= 0 ||
      figures.work.bytes <= leastBytes * static_cast<double>(figures.work.launches)) {
    return {};
  }
  const double seconds = figures.total_ns / 1e9;
  const TaskTotals& work = figures.work;
  const double workingSet = work.bytes / static_cast<double>(work.launches);
  QStringList lines{rateText(tr("%1 GB/s"), work.bytes / seconds,
                             isRecordedHere ? reachable_bytes_per_second(workingSet) : 0)};
  if (work.operations > 0) {
    lines << rateText(
        tr("%1 G ops/s"), work.operations / seconds,
        isRecordedHere ? reachable_operations_per_second(work.item_bytes, task.name == "matmul") : 0);
  }
  return lines;
}

QString scheduleText(const KernelSchedule& schedule) {
  QStringList parts;
  if (schedule.unrolling != 1) parts << tr("unrolled %1 times").arg(schedule.unrolling);
  if (schedule.vector_bits != 0) parts << tr("%1-bit vectors").arg(schedule.vector_bits);
  if (schedule.chunk == KernelSchedule::Chunk::smaller) parts << tr("smaller chunks");
  if (schedule.chunk == KernelSchedule::Chunk::larger) parts << tr("larger chunks");
  return parts.isEmpty() ? tr("usual") : parts.join(", ");
}

QStringList scheduleLines(const std::vector<TriedSchedule>& all) {
  if (all.empty()) return {};
  if (!all[0].ratio) return {tr("Schedule from an earlier run: %1").arg(scheduleText(all[0].schedule))};
  QStringList lines{tr("Schedules tried, by time taken:")};
  for (const auto& [schedule, ratio, isKept] : all) {
    lines << QString("  %1 %2%3")
                 .arg(ratio.value_or(0), 0, 'f', 2)
                 .arg(scheduleText(schedule), isKept ? tr(" (kept)") : "");
  }
  return lines;
}

QString nativeText(const Outline::Task& task) {
  if (!task.source.empty()) return textOf(task.source);
  if (task.machine_code.empty()) return textOf(task.code);
  if (task.architecture != architecture_name) {
    return tr("This is code for %1, which only such a machine can show.").arg(textOf(task.architecture));
  }
  try {
    return textOf(CpuCompile().backend().disassemble(task.machine_code));
  } catch (const std::exception& missing) {
    return textOf(missing.what());
  }
}

}  // namespace

QString kernelSheet(const storage::GraphPart& graph, CodeForm form, const std::string& hardware) {
  QString sheet;
  for (const Outline::Task& task : graph.outline.tasks) {
    const auto timed = graph.task_ns.find(task.number);
    QStringList heading{textOf(task.name) +
                        (timed == graph.task_ns.end() ? "" : ": " + durationText(timed->second))};
    if (const auto figures = graph.figures.find(task.number); figures != graph.figures.end()) {
      heading << speedLines(task, figures->second, hardware == describe_hardware())
              << scheduleLines(figures->second.schedules);
    }
    QString code = form == CodeForm::loops ? textOf(task.code) : nativeText(task);
    while (code.endsWith('\n')) code.chop(1);
    sheet += "# " + heading.join("\n# ") + "\n" + code + "\n\n";
  }
  return sheet;
}

}  // namespace jitscope::views
