#include "listener/linux/listing.hpp"

#include <dirent.h>

#include <cstddef>
#include <cstring>

#include "os/path.hpp"

namespace cordon {
namespace {

std::string corrected(std::string_view records, const std::string& directory, const OwnTypes& own) {
  std::string kept;
  while (!records.empty()) {
    decltype(dirent64::d_reclen) length = 0;
    std::memcpy(&length, records.data() + offsetof(dirent64, d_reclen), sizeof length);
    std::string record(records.substr(0, length));
    records.remove_prefix(length);
    const auto found = own.find(join_path(directory, record.c_str() + offsetof(dirent64, d_name)));
    if (found != own.end() && found->second == FileType::Missing) continue;
    if (found != own.end())
      record[offsetof(dirent64, d_type)] =
          found->second == FileType::File ? DT_REG : (found->second == FileType::Directory ? DT_DIR : DT_LNK);
    kept += record;
  }
  return kept;
}

}  // namespace

void answer_listing(Caller& caller, const OwnTypes& own) {
  const auto descriptor = static_cast<int>(caller.call().args[0]);
  const std::string path = own.empty() ? "" : caller.path_of(descriptor);
  const bool differs = std::any_of(own.begin(), own.end(), [&](const auto& each) {
    return each.second != FileType::Directory && each.first.starts_with(path) && parent_of(each.first) == path;
  });
  const Fd directory = differs ? caller.borrow(descriptor) : Fd();
  if (!directory) return caller.answer(WriteResult{});
  std::string buffer(std::min<uint32_t>(static_cast<uint32_t>(caller.call().args[2]), 1 << 16), '\0');
  // An empty answer would mean the end.
  while (true) {
    const ssize_t size = getdents64(directory.get(), buffer.data(), buffer.size());
    if (size <= 0) return caller.answer(size < 0 ? -errno : 0);
    const std::string records = corrected({buffer.data(), static_cast<size_t>(size)}, path, own);
    if (!records.empty())
      return caller.answer(caller.write(caller.call().args[1], records) ? static_cast<int64_t>(records.size())
                                                                        : -EFAULT);
  }
}

}  // namespace cordon
