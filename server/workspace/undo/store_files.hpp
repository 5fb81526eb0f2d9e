#pragma once

// The files of a project's checkpoint store, beside its objects. docs/architecture.md describes them.

#include "workspace/undo/history.hpp"

namespace cordon {

std::string store_directory(const std::string& state, const std::string& project);
/// One session's part of it, which the functions below call `own`.
std::string own_directory(const std::string& store, const std::string& session);

std::vector<Checkpoint> read_checkpoints(const std::string& own);
/// Gives it the next number, and returns that.
uint64_t append_checkpoint(const std::string& own, Checkpoint checkpoint);
/// The project as the session last saw it. Nothing after an orderly end.
TreeEntry read_latest(const std::string& own);
void write_latest(const std::string& own, const TreeEntry& top);
ScanState read_scan_state(const std::string& store);
void write_scan_state(const std::string& store, const ScanState& state);

/// Drops the oldest checkpoints until the rest need at most `limit` bytes beyond each session's first and latest.
/// The caller has the store to itself.
void prune_store(const std::string& store, const std::string& state, const ObjectStore& objects, uint64_t limit);

}  // namespace cordon
