#include "workspace/store/database.hpp"

#include <sqlite3.h>

#include "os/error.hpp"

namespace cordon {

Database::Database(const std::string& file) : file_(file), handle_(nullptr, sqlite3_close) {
  constexpr int kPatienceMs = 30'000;
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(opened);
  require(result);
  sqlite3_busy_timeout(opened, kPatienceMs);
}

void Database::require(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return;
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
    throw Error(fmt::format("{} is damaged", file_), kExitNotConfined, EBADMSG);
  errno = result == SQLITE_FULL ? ENOSPC : sqlite3_system_errno(handle_.get());
  if (errno == ENOSPC || errno == EDQUOT) fail_errno("cannot write {}", file_);
  fail("cannot use {}: {}", file_, sqlite3_errmsg(handle_.get()));
}

int64_t Database::Row::number(int column) const { return sqlite3_column_int64(statement, column); }

std::string_view Database::Row::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement, column));
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement, column))};
}

size_t Database::run(const char* sql, std::initializer_list<Value> values,
                     const std::function<void(const Row&)>& each) {
  const std::lock_guard lock(mutex_);
  auto& prepared = statements_.try_emplace(sql, nullptr, sqlite3_finalize).first->second;
  sqlite3_stmt* statement = prepared.get();
  if (statement == nullptr) {
    require(sqlite3_prepare_v2(handle_.get(), sql, -1, &statement, nullptr));
    prepared.reset(statement);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> running(statement, sqlite3_reset);
  int position = 0;
  for (const Value& value : values) {
    const auto* bytes = std::get_if<std::string_view>(&value);
    require(bytes == nullptr ? sqlite3_bind_int64(statement, ++position, std::get<int64_t>(value))
                             : sqlite3_bind_blob64(statement, ++position, bytes->empty() ? "" : bytes->data(),
                                                   bytes->size(), SQLITE_STATIC));
  }
  size_t rows = 0;
  int result = 0;
  for (; (result = sqlite3_step(statement)) == SQLITE_ROW; ++rows) {
    if (each) each({statement});
  }
  require(result);
  return sqlite3_column_count(statement) > 0 ? rows : sqlite3_changes(handle_.get());
}

int64_t Database::number(const char* sql, std::initializer_list<Value> values) {
  int64_t found = 0;
  run(sql, values, [&](const Row& row) { found = row.number(0); });
  return found;
}

std::string Database::text(const char* sql, std::initializer_list<Value> values) {
  std::string found;
  run(sql, values, [&](const Row& row) { found = row.bytes(0); });
  return found;
}

void Database::run_script(const char* sql) {
  const std::lock_guard lock(mutex_);
  require(sqlite3_exec(handle_.get(), sql, nullptr, nullptr, nullptr));
}

}  // namespace cordon
