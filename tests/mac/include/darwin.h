#pragma once

// What Cordon's macOS sources use of Apple's headers, for compiling them on Linux. The build includes it before each.
// tests/mac/libsystem has the functions. The cross-build checks the same sources against Apple's own headers.

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdint>
#include <ctime>

// <fcntl.h>, <unistd.h>, <stdio.h>, <time.h> and <sys/un.h>
constexpr int O_NOFOLLOW_ANY = 0x20000000;
constexpr int O_SEARCH = O_PATH | O_DIRECTORY;
constexpr int O_EVTONLY = O_PATH;
constexpr int F_GETPATH = 5000;
constexpr int _CS_DARWIN_USER_TEMP_DIR = 65537;
constexpr unsigned RENAME_SWAP = 2;
constexpr unsigned RENAME_EXCL = 1;
constexpr int SYNC_VOLUME_FULLSYNC = 1;
constexpr int SYNC_VOLUME_WAIT = 2;
constexpr int SOL_LOCAL = 0;
constexpr int LOCAL_PEERPID = 2;

// <sys/stat.h>, <sys/attr.h> and <sys/kauth.h>
constexpr uint32_t UF_IMMUTABLE = 2;
constexpr uint32_t UF_APPEND = 4;
using attrgroup_t = uint32_t;
constexpr uint16_t ATTR_BIT_MAP_COUNT = 5;
constexpr attrgroup_t ATTR_CMN_FLAGS = 0x40000;
constexpr attrgroup_t ATTR_CMN_EXTENDED_SECURITY = 0x400000;
constexpr uint32_t FSOPT_NOFOLLOW = 1;
constexpr uint32_t KAUTH_FILESEC_MAGIC = 0x012cc16d;
constexpr uint32_t KAUTH_FILESEC_NOACL = UINT32_MAX;
struct attrlist {
  uint16_t bitmapcount;
  attrgroup_t commonattr;
};
struct attrreference_t {
  int32_t attr_dataoffset;
  uint32_t attr_length;
};

// <libproc.h>, <sys/proc_info.h> and <sys/sysctl.h>
constexpr int PROC_PIDLISTFDS = 1;
constexpr int PROC_PIDTBSDINFO = 3;
constexpr int PROC_PIDFDSOCKETINFO = 3;
constexpr uint32_t PROX_FDTYPE_SOCKET = 2;
constexpr int PROC_PIDPATHINFO_MAXSIZE = 4096;
constexpr int SOCKINFO_TCP = 2;
constexpr int TSI_S_LISTEN = 1;
constexpr uint8_t INI_IPV6 = 2;
constexpr uint32_t SZOMB = 5;
constexpr int CTL_KERN = 1;
constexpr int KERN_PROCARGS2 = 49;
struct proc_fdinfo {
  int32_t proc_fd;
  uint32_t proc_fdtype;
};
struct proc_bsdinfo {
  uint32_t pbi_status, pbi_ppid, pbi_pgid;
  uint64_t pbi_start_tvsec, pbi_start_tvusec;
};
struct in_sockinfo {
  union Address {
    struct {
      uint32_t i46a_pad32[3];
      in_addr i46a_addr4;
    } ina_46;
    in6_addr ina_6;
  };
  int insi_fport, insi_lport;
  uint8_t insi_vflag;
  Address insi_faddr, insi_laddr;
};
struct socket_fdinfo {
  struct {
    int soi_kind;
    struct {
      struct {
        in_sockinfo tcpsi_ini;
        int tcpsi_state;
      } pri_tcp;
    } soi_proto;
  } psi;
};

extern "C" {
int proc_pidinfo(int pid, int flavor, uint64_t argument, void* buffer, int size);
int proc_pidfdinfo(int pid, int fd, int flavor, void* buffer, int size);
int proc_pidpath(int pid, void* buffer, uint32_t size);
int proc_listallpids(void* buffer, int size);
int sysctl(int* name, unsigned length, void* buffer, size_t* size, void* value, size_t value_size);
int sysctlbyname(const char* name, void* buffer, size_t* size, void* value, size_t value_size);
int renameatx_np(int from, const char* name, int to, const char* new_name, unsigned flags);
int fclonefileat(int source, int directory, const char* name, uint32_t flags);
int fsync_volume_np(int file, int flags);
int setattrlistat(int directory, const char* name, void* which, void* buffer, size_t size, uint32_t options);
int getpeereid(int socket, uid_t* user, gid_t* group);
uint64_t clock_gettime_nsec_np(clockid_t clock);

// These five take values that Linux's own do not.
int darwin_open(const char* path, int flags, unsigned mode = 0);
int darwin_fcntl(int file, int command, ...);
size_t darwin_confstr(int name, char* buffer, size_t size);
int darwin_getsockopt(int socket, int level, int name, void* value, socklen_t* size);
/// It puts the time of birth and the flags into fields that its callers do not otherwise use.
int darwin_fstatat(int directory, const char* name, struct stat* info, int flags);
}

#ifndef CORDON_LIBSYSTEM
#define open(...) darwin_open(__VA_ARGS__)
#define fcntl darwin_fcntl
#define confstr darwin_confstr
#define getsockopt darwin_getsockopt
#define fstatat darwin_fstatat
#define st_atimespec st_atim
#define st_mtimespec st_mtim
#define st_ctimespec st_ctim
#define st_birthtimespec st_atim
#define st_flags st_gid
// <sys/xattr.h> has a position and options.
#define fgetxattr(file, name, value, size, position, options) fgetxattr(file, name, value, size)
#define fsetxattr(file, name, value, size, position, options) fsetxattr(file, name, value, size, options)
#define fremovexattr(file, name, options) fremovexattr(file, name)
#define ENOATTR ENODATA
#endif
