#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <variant>

#include "os/text.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace cordon {

/// An SQLite database that any thread may use. Its errors have the code EBADMSG if it is damaged.
class Database {
 public:
  explicit Database(const std::string& file);

  /// Text is kept as bytes, because paths are.
  using Value = std::variant<int64_t, std::string_view>;
  struct Row {
    sqlite3_stmt* statement;
    int64_t number(int column) const;
    std::string_view bytes(int column) const;
    std::string text(int column) const { return std::string(bytes(column)); }
    /// Takes apart what list_value() has made.
    Strings list(int column) const { return split(bytes(column), '\0'); }
  };
  static std::string list_value(const Strings& items) { return join(items, std::string(1, '\0')); }

  /// `sql` is one statement, and a literal. Returns how many rows it gave or changed.
  size_t run(const char* sql, std::initializer_list<Value> values = {},
             const std::function<void(const Row&)>& each = {});
  /// The first column of the last row. They give 0 or "" if there is none.
  int64_t number(const char* sql, std::initializer_list<Value> values = {});
  std::string text(const char* sql, std::initializer_list<Value> values = {});
  void run_script(const char* sql);

 private:
  void require(int result) const;

  std::string file_;
  std::recursive_mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace cordon
