#include <doctest/doctest.h>

#include "os/json_fields.hpp"
#include "unit/scratch.hpp"
#include "workspace/store/store.hpp"

namespace cordon::test {

TEST_CASE("a stored fraction is not taken for a whole number") {
  int64_t number = 0;
  read_json(parse_json("7"), number);
  CHECK(number == 7);
  for (const char* text : {"7.5", "1e300"}) CHECK_THROWS_AS(read_json(parse_json(text), number), Json::exception);
}

TEST_CASE("a checkpoint's list of files counts as damaged unless each name follows the last") {
  const ScratchDirectory scratch;
  Store store(scratch.path);
  const TreeEntry file{S_IFREG | 0644, store.objects.write_blob("text")};
  const auto read_back = [&](const std::string& first_name) {
    Tree tree{{"a", file}, {"m", file}};
    tree.begin()->first = first_name;
    return store.objects.read_tree({S_IFDIR | 0755, store.objects.write_tree(tree)});
  };
  CHECK(read_back("b").contains("b"));
  for (const char* name : {"m", "z"}) CHECK_THROWS_WITH(read_back(name), doctest::Contains("damaged"));
}

}  // namespace cordon::test
