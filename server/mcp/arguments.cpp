#include "mcp/arguments.hpp"

#include "os/error.hpp"
#include "os/text.hpp"

namespace cordon {

void check_arguments(const Json& schema, const Json& arguments) {
  if (!arguments.is_object()) reject("the arguments must be an object");
  for (const Json& name : member(schema, "required")) {
    if (!arguments.contains(name.get<std::string>())) reject("the argument \"{}\" is missing", name.get<std::string>());
  }
  for (const auto& item : arguments.items()) {
    const Json& value = item.value();
    const Json& wanted = member(schema.at("properties"), item.key().c_str());
    const std::string type = text_of(wanted, "type");
    if (wanted.is_null()) reject("there is no argument \"{}\"", escape_controls(item.key()));
    if (type == "integer" ? !value.is_number_integer() : type != value.type_name())
      reject("\"{}\" must be of the type {}", item.key(), type);
    if (value.is_string() && item.key() != "content" && value.get<std::string>().find('\0') != std::string::npos)
      reject("\"{}\" must not hold a NUL character", item.key());
    if (wanted.contains("enum") && std::count(wanted["enum"].begin(), wanted["enum"].end(), value) == 0)
      reject("\"{}\" must be one of {}", item.key(), to_text(wanted["enum"]));
    if (wanted.contains("maximum") && value > wanted["maximum"]) reject("\"{}\" is too large", item.key());
    if (value < member(wanted, "minimum")) reject("\"{}\" is too small", item.key());
  }
}

}  // namespace cordon
