#pragma once

// The cross-compiler's copy of Apple's headers lacks this one.

#include <sys/types.h>

#include <cstdint>

extern "C" {
ssize_t fgetxattr(int file, const char* name, void* value, size_t size, uint32_t position, int options);
int fsetxattr(int file, const char* name, const void* value, size_t size, uint32_t position, int options);
int fremovexattr(int file, const char* name, int options);
}
