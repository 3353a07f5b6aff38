#include "engine/runtime/device/device_run.h"

#include <algorithm>
#include <cstring>

#include "engine/core/errors.h"
#include "engine/runtime/host/interpreter.h"

namespace jitscope {

DeviceRun::DeviceRun(const DevicePlan& plan, Caller& caller, TaskTimes* times, int64_t* counters)
    : plan_(plan),
      schedule_(plan.schedule_),
      accelerator_(Accelerator::of(plan.device_)),
      caller_(caller),
      times_(times),
      counters_(counters),
      items_(schedule_.buffers.size()),
      host_(items_.size()),
      placements_(items_.size()),
      cells_(items_.size()) {
  plan.accelerator_ = &accelerator_;
  mirrors_.reserve(items_.size());
  for (size_t buffer = 0; buffer < items_.size(); ++buffer) {
    host_[buffer] = reinterpret_cast<char*>(&items_[buffer]);
  }
  for (const auto& [value, constant] : schedule_.constants) {
    items_[value] = {{constant.bits, constant.high_bits}};
  }
  if (DeviceMeter::of_this_thread().care == DeviceMeter::Care::times) clock_.emplace(accelerator_);
}

void DeviceRun::bind_number(BufferId buffer, const char* item) {
  std::memcpy(host_[buffer], item, item_bytes(schedule_.dtypes[buffer]));
}

void DeviceRun::bind_array(BufferId buffer, Mirror& mirror, const char* data) {
  cells_[buffer] = {&mirror, data - mirror.host};
}

ExitId DeviceRun::to_exit() {
  constexpr int64_t iterations_between_polls = 64;
  int64_t iterations = 0;
  std::optional<ExitId> exit;
  for (BlockId next = 0; !exit;) {
    const Schedule::Block& block = schedule_.blocks[next];
    if (block.interruption && ++iterations % iterations_between_polls == 0) {
      if (caller_.should_leave()) exit = block.interruption;
      caller_.step_back_in();
    }
    if (!exit) exit = run_block(next);
    flush();
    if (exit) break;
    if (block.counter) ++counters_[*block.counter];
    if (const auto* branch = std::get_if<Branch>(&block.terminator)) {
      next = truth_of(branch->condition) ? branch->if_true : branch->if_false;
    } else if (const auto* onward = std::get_if<Jump>(&block.terminator)) {
      jump(*onward);
      next = onward->target;
    } else {
      exit = std::get<Leave>(block.terminator).exit;
    }
  }
  DeviceMeter& meter = DeviceMeter::of_this_thread();
  if (meter.care != DeviceMeter::Care::none) accelerator_.wait(caller_);
  if (clock_) clock_->read_all(meter);
  return *exit;
}

std::optional<ExitId> DeviceRun::run_block(BlockId id) {
  using Kind = Action::Kind;
  for (const Action& action : plan_.blocks_[id]) {
    if (action.waits) {
      flush();
      for (const BufferId number : action.numbers) fetch(number);
    }
    if (action.kind == Kind::launch) {
      pending_.push_back(&action);
    } else if (action.kind == Kind::reserve) {
      const BufferId buffer = std::get<task::Reserve>(schedule_.tasks[action.task]).buffer;
      reserve(buffer, schedule_.buffers[buffer].bytes.evaluate(memory()));
    } else if (action.kind == Kind::test) {
      if (!truth_of(action.test->condition)) return action.test->exit;
    } else {
      run_on_host(action, action.statement->refusal);
      release_after(action);
    }
  }
  return std::nullopt;
}

void DeviceRun::fetch(BufferId buffer) {
  const Cell& cell = cells_[buffer];
  if (cell.mirror == nullptr) return;
  cell.mirror->bring_to_host(caller_);
  host_[buffer] = cell.mirror->host + cell.origin;
}

Mirror DeviceRun::take(BufferId buffer, char* place, size_t bytes) {
  // A failed check may come before an empty array's first use.
  if (own_mirror(buffer).bytes != bytes) reserve(buffer, bytes);
  Mirror taken = std::move(own_mirror(buffer));
  if (schedule_.buffers[buffer].is_passed_by_value) {
    taken = Mirror::of_host(accelerator_, host_[buffer], bytes);
  }
  taken.move_host_side_to(place);
  host_[buffer] = place;
  return taken;
}

bool DeviceRun::truth_of(ValueId scalar) {
  fetch(scalar);
  return *host_[scalar] != 0;
}

void DeviceRun::jump(const Jump& jump) {
  const Carried& parameters = schedule_.blocks[jump.target].parameters;
  std::vector<Item> scalars(jump.arguments.scalars.size());
  for (size_t position = 0; position < scalars.size(); ++position) {
    const ValueId argument = jump.arguments.scalars[position];
    fetch(argument);
    std::memcpy(&scalars[position], host_[argument], item_bytes(schedule_.dtypes[argument]));
  }
  for (size_t position = 0; position < scalars.size(); ++position) {
    const ValueId parameter = parameters.scalars[position];
    if (!schedule_.buffers[parameter].is_passed_by_value) {
      reserve(parameter, sizeof(Item));
      fetch(parameter);
      cells_[parameter].mirror->note_host_wrote();
    }
    std::memcpy(host_[parameter], &scalars[position], sizeof(Item));
  }
  std::vector<std::pair<ValueId, Mirror*>> taken;
  for (const auto& [taker, giver] : memory_moves(parameters.arrays, jump.arguments.arrays)) {
    taken.emplace_back(taker, &own_mirror(giver));
  }
  for (const auto& [taker, mirror] : taken) cells_[taker].mirror = mirror;
}

Mirror& DeviceRun::own_mirror(BufferId buffer) {
  Mirror*& mirror = cells_[buffer].mirror;
  if (mirror == nullptr) {
    expect(mirrors_.size() < mirrors_.capacity(), "a run has more arrays than buffers");
    mirror = &mirrors_.emplace_back(Mirror{&accelerator_});
  }
  return *mirror;
}

void DeviceRun::reserve(BufferId buffer, size_t bytes) {
  Mirror& mirror = own_mirror(buffer);
  if (mirror.device_block.address() != 0) spare_.push_back(std::move(mirror.device_block));
  mirror = {&accelerator_, bytes};
}

void DeviceRun::run_on_host(const Action& action, const Reason& reason) {
  for (const BufferId buffer : action.arrays) fetch(buffer);
  interpret(*action.statement, memory());
  for (const BufferId buffer : action.written) {
    cells_[buffer].mirror->note_host_wrote();
    cells_[buffer].is_written = true;
  }
  if (action.statement->extents.empty()) return;
  ++DeviceMeter::of_this_thread().counts.host_fallbacks;
  if (std::ranges::count(host_steps_, action.statement->site, &HostStep::site) == 0) {
    host_steps_.push_back({action.statement->site, reason});
  }
}

void DeviceRun::place(BufferId buffer) {
  Mirror& mirror = *cells_[buffer].mirror;
  const size_t bytes = DevicePool::size_class(mirror.bytes);
  // An upload would overtake the pending launches that still use a spare block.
  if (mirror.address == 0 && mirror.is_on_device) {
    const auto rank = [&](const DeviceBlock& block) {
      return std::pair(block.bytes() != bytes, block.address());
    };
    const auto best = std::ranges::min_element(spare_, {}, rank);
    if (best != spare_.end() && best->bytes() == bytes) {
      mirror.address = best->address();
      mirror.device_block = std::move(*best);
      spare_.erase(best);
    }
  }
  mirror.bring_to_device();
  placements_[buffer] = {mirror.address, cells_[buffer].origin, static_cast<int64_t>(bytes)};
}

void DeviceRun::release_after(const Action& action) {
  for (const BufferId buffer : action.last_uses) {
    DeviceBlock& block = cells_[buffer].mirror->device_block;
    if (block.address() != 0) spare_.push_back(std::move(block));
  }
}

ReplayCache::Key DeviceRun::key_of_pending() const {
  ReplayCache::Key key{plan_.program_.get()};
  for (const Action* action : pending_) {
    key.words.push_back(action->task);
    for (const BufferId buffer : action->arrays) {
      key.words.push_back(placements_[buffer].block);
      key.words.push_back(placements_[buffer].origin);
    }
    for (const BufferId buffer : action->numbers) {
      // Those that scheduling adds are counts.
      const DType dtype = buffer < schedule_.dtypes.size() ? schedule_.dtypes[buffer] : DType::int64;
      const Scalar number = Scalar::from_memory(dtype, host_[buffer]);
      key.words.push_back(number.bits);
      if (dtype == DType::complex128) key.words.push_back(number.high_bits);
    }
  }
  return key;
}

template <class Queue>
void DeviceRun::queue(int64_t* task_ns, const Queue& work) {
  DeviceMeter& meter = accelerator_.note_work();
  if (clock_) {
    clock_->time(meter, task_ns, work);
  } else {
    work();
  }
}

void DeviceRun::note_launched(const Action& action) {
  ++DeviceMeter::of_this_thread().counts.launches;
  for (const BufferId buffer : action.written) {
    cells_[buffer].mirror->note_device_wrote();
    cells_[buffer].is_written = true;
  }
}

/// False if the host had to compute it.
bool DeviceRun::launch(const Action& action, const TaskMemory& memory) {
  // An earlier one may have been refused.
  for (const BufferId buffer : action.arrays) cells_[buffer].mirror->bring_to_device();
  const bool is_timed = times_ != nullptr && ++times_->launches <= TaskTimes::most_launches;
  try {
    queue(is_timed ? &times_->total_ns[action.task] : nullptr,
          [&] { accelerator_.launch(*plan_.program_, action.task, memory); });
  } catch (const Unsupported& refusal) {
    expect(action.statement != nullptr, "a device refused its own kernel");
    run_on_host(action, refusal.reason);
    return false;
  }
  note_launched(action);
  return true;
}

void DeviceRun::flush() {
  if (!pending_.empty()) launch_pending();
  pending_.clear();
  spare_.clear();
}

void DeviceRun::launch_pending() {
  for (const Action* action : pending_) {
    for (const BufferId buffer : action->arrays) place(buffer);
    release_after(*action);
  }
  const TaskMemory memory{placements_.data(), host_.data(), accelerator_};
  const bool may_replay = plan_.replays_ && pending_.size() > 1;
  const ReplayCache::Key key = may_replay ? key_of_pending() : ReplayCache::Key{};
  const auto record = [&] {
    std::vector<uint32_t> tasks(pending_.size());
    std::ranges::transform(pending_, tasks.begin(), &Action::task);
    return plan_.program_->record(tasks, memory);
  };
  // Only single launches can be timed apart.
  if (Replay* replay = may_replay && times_ == nullptr ? accelerator_.replays().find(key, record) : nullptr) {
    queue(nullptr, [&] { replay->launch(); });
    ++DeviceMeter::of_this_thread().counts.replays;
    for (const Action* action : pending_) note_launched(*action);
  } else {
    bool has_taken_all = true;
    for (const Action* action : pending_) has_taken_all = launch(*action, memory) && has_taken_all;
    if (may_replay && has_taken_all) accelerator_.replays().note_launched(key);
  }
}

}  // namespace jitscope
