#include "formats/tree_formats.hpp"

#include <toml++/toml.h>
#include <yaml-cpp/yaml.h>

#include <pugixml.hpp>
#include <sstream>

#include "os/error.hpp"
#include "os/json.hpp"

namespace cordon {
namespace {

/// Where a walk through a document stands. YAML's aliases can make a small file endless, so the walk has limits.
class KeyPath {
 public:
  explicit KeyPath(const SettingEdit& edit) : edit_(edit) {}

  /// Runs `visit` one level down. A list's items have no key.
  template <typename Visit>
  bool below(std::optional<std::string_view> key, const Visit& visit) {
    constexpr int kDeepest = 64;
    constexpr int kMostValues = 1'000'000;
    if (++depth_ > kDeepest || ++values_ > kMostValues) fail("it is too large, or nested too deeply");
    if (key) keys_.emplace_back(*key);
    const bool stays = visit();
    if (key) keys_.pop_back();
    --depth_;
    return stays;
  }

  std::optional<std::string> edit(const std::string& value) const { return edit_(keys_, value); }

 private:
  const SettingEdit& edit_;
  Strings keys_;
  int depth_ = 0;
  int values_ = 0;
};

// Each of these returns whether the node stays.

bool edit_node(toml::node& node, KeyPath& path) {
  if (auto* table = node.as_table(); table != nullptr && !table->empty()) {
    for (auto each = table->begin(); each != table->end();)
      each = path.below(each->first.str(), [&] { return edit_node(each->second, path); }) ? std::next(each)
                                                                                          : table->erase(each);
    return !table->empty();
  }
  if (auto* list = node.as_array(); list != nullptr && !list->empty()) {
    for (auto each = list->begin(); each != list->end();)
      each = path.below({}, [&] { return edit_node(*each, path); }) ? std::next(each) : list->erase(each);
    return !list->empty();
  }
  if (const auto* number = node.as_integer()) return path.edit(std::to_string(number->get())).has_value();
  auto* text = node.as_string();
  const auto value = text == nullptr ? std::optional<std::string>("") : path.edit(text->get());
  if (value && text != nullptr) text->get() = *value;
  return value.has_value();
}

bool edit_node(Json& node, KeyPath& path) {
  if (node.is_structured() && !node.empty()) {
    for (auto each = node.begin(); each != node.end();) {
      const auto key = node.is_object() ? std::optional<std::string_view>(each.key()) : std::nullopt;
      each = path.below(key, [&] { return edit_node(*each, path); }) ? std::next(each) : node.erase(each);
    }
    return !node.empty();
  }
  const auto value = path.edit(node.is_string() ? node.get<std::string>() : to_text(node));
  if (value && node.is_string()) node = *value;
  return value.has_value();
}

/// NuGet names a setting in an attribute, and Maven in the element. An element with an <id> has "#ID" as a further key.
bool edit_node(pugi::xml_node node, KeyPath& path) {
  if (node.type() != pugi::node_element && node.type() != pugi::node_document) {
    const auto value = path.edit(node.value());
    return value && node.set_value(value->c_str());
  }
  const pugi::xml_attribute key = node.attribute("key");
  for (pugi::xml_attribute attribute : node.attributes()) {
    const bool stays = attribute == key || path.below(key.empty() ? attribute.name() : key.value(), [&] {
      const auto value = path.edit(attribute.value());
      return value && attribute.set_value(value->c_str());
    });
    if (!stays) return false;
  }
  if (node.first_child().empty()) return true;
  for (pugi::xml_node each = node.first_child(); !each.empty();) {
    const pugi::xml_node child = std::exchange(each, each.next_sibling());
    const auto name = child.type() == pugi::node_element ? std::optional<std::string_view>(child.name()) : std::nullopt;
    const std::string id(trim(child.child_value("id")));
    const auto visit = [&] { return edit_node(child, path); };
    if (!path.below(name, [&] { return id.empty() ? visit() : path.below("#" + id, visit); })) node.remove_child(child);
  }
  return !node.first_child().empty();
}

/// An alias shares its node with others, so this builds a copy.
bool copy_edited(const YAML::Node& node, YAML::Node& copy, KeyPath& path) {
  if (node.IsScalar()) {
    const auto value = path.edit(node.Scalar());
    copy = value.value_or("");
    copy.SetTag(node.Tag());
    return value.has_value();
  }
  copy = YAML::Node(node.Type());
  for (const auto& each : node) {
    YAML::Node item;
    const auto key = node.IsMap() ? std::optional<std::string_view>(each.first.Scalar()) : std::nullopt;
    if (!path.below(key,
                    [&] { return copy_edited(key ? each.second : static_cast<const YAML::Node&>(each), item, path); }))
      continue;
    key ? copy.force_insert(std::string(*key), item) : copy.push_back(item);
  }
  return copy.size() > 0 || node.size() == 0;
}

/// Left to itself, the library would write "1" as 1.
void write_yaml(const YAML::Node& node, YAML::Emitter& out) {
  if (node.IsMap()) {
    out << YAML::BeginMap;
    for (const auto& each : node) write_yaml(each.second, out << YAML::Key << each.first.Scalar() << YAML::Value);
    out << YAML::EndMap;
  } else if (node.IsSequence()) {
    out << YAML::BeginSeq;
    for (const auto& each : node) write_yaml(each, out);
    out << YAML::EndSeq;
  } else if (node.IsScalar()) {
    out << (node.Tag() == "!" ? YAML::DoubleQuoted : YAML::Auto) << node.Scalar();
  } else {
    out << YAML::Null;
  }
}

}  // namespace

std::string edit_toml(const std::string& text, const SettingEdit& edit) {
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail("line {} is not valid TOML", error.source().begin.line);
  }
  KeyPath path(edit);
  edit_node(table, path);
  std::ostringstream out;
  out << table << '\n';
  return out.str();
}

std::string edit_yaml(const std::string& text, const SettingEdit& edit) {
  try {
    const YAML::Node document = YAML::Load(text);
    if (document.IsNull()) return "";
    if (!document.IsMap()) fail("it has no keys");
    KeyPath path(edit);
    YAML::Node copy;
    copy_edited(document, copy, path);
    YAML::Emitter out;
    write_yaml(copy, out);
    return std::string(out.c_str()) + "\n";
  } catch (const YAML::Exception& error) {
    fail("line {} is not valid YAML", error.mark.line + 1);
  }
}

std::string edit_xml(const std::string& text, const SettingEdit& edit) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_buffer(text.data(), text.size());
  if (parsed.status == pugi::status_no_document_element && trim(text).empty()) return "";
  if (!parsed) fail("it is not valid XML: {}", lower(parsed.description()));
  KeyPath path(edit);
  // A tool would not take a file without its outermost element.
  pugi::xml_node top = document.document_element();
  while (!top.next_sibling().empty()) document.remove_child(top.next_sibling());
  if (!path.below(top.name(), [&] { return edit_node(top, path); })) {
    top.remove_children();
    top.remove_attributes();
  }
  struct : pugi::xml_writer {
    std::string text;
    void write(const void* data, size_t size) override { text.append(static_cast<const char*>(data), size); }
  } out;
  document.save(out, "  ");
  return out.text;
}

std::string edit_json(const std::string& text, const SettingEdit& edit) {
  if (trim(text).empty()) return "";
  Json document = Json::parse(text, nullptr, false, true);
  if (document.is_discarded()) fail("it is not valid JSON");
  KeyPath path(edit);
  edit_node(document, path);
  return to_text(document, 2) + "\n";
}

}  // namespace cordon
