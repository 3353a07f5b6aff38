#pragma once

#include <vector>

#include "engine/kernel/statement.h"

namespace jitscope {

/// A scatter as maps whose iterations may run in any order, though of two items for one place the later must
/// win. Empty if it is no scatter, or cannot be done so.
///
/// The destination itself holds an election: each item marks its place, and then offers its number, of which
/// the largest stays. Every item then stores the winner's value. The store of an offer is a `maximum`, and
/// atomic.
std::vector<Statement> parallel_scatter(const Statement& scatter, std::vector<Buffer>& buffers);

}  // namespace jitscope
