#pragma once

/// A pool ends its workers with SIGTERM, which would cost each its last calls. So in a recorded child the
/// signal waits for the recorder, for two seconds at most.
namespace jitscope::storage::termination {

/// Does nothing if the program handles or ignores the signal.
void defer();
bool is_due();
/// Ends the process if the signal has come, and otherwise lets it act at once again.
void stop_deferring();

}  // namespace jitscope::storage::termination
