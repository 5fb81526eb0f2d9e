#include "fuzz/entry.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  cordon::try_parsers({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
