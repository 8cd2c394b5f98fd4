/* Sends a process's requests for the kernel driver to the stand-in, and gives the simulator's HSA
   library the two habits of AMD's that a debugger relies on: it announces itself to the driver,
   and it calls a function after each change to its code objects. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* These are as in lib.rs. */
#define FOLDER_VARIABLE "WAVEDBG_STAND_IN"
#define START_RUNTIME 1
#define WRITE_MAPS 2
#define DRIVER_MEMORY (1ull << 40)

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int in_folder(char *path, size_t room, const char *name) {
  const char *folder = getenv(FOLDER_VARIABLE);
  if (!folder || strlen(folder) + strlen(name) >= room) return 0;
  strcpy(stpcpy(path, folder), name);
  return 1;
}

static int connect_to_driver(void) {
  struct sockaddr_un address = {AF_UNIX};
  int driver = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (in_folder(address.sun_path, sizeof address.sun_path, "/kfd") &&
      connect(driver, (struct sockaddr *)&address, sizeof address) == 0)
    return driver;
  close(driver);
  errno = ENOENT;
  return -1;
}

/* The stand-in reads and writes the arguments in our memory, as the kernel would. */
static int ask(int driver, uint64_t request, void *arguments) {
  uint64_t message[2] = {request, (uintptr_t)arguments};
  int32_t result = -EIO;
  if (TEMP_FAILURE_RETRY(send(driver, message, sizeof message, MSG_NOSIGNAL)) > 0)
    TEMP_FAILURE_RETRY(recv(driver, &result, sizeof result, 0));
  if (result < 0) errno = -result;
  return result < 0 ? -1 : result;
}

static int ask_once(uint64_t request, void *arguments) {
  int driver = connect_to_driver();
  int result = ask(driver, request, arguments);
  close(driver);
  return result;
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);

  char ours[4096];
  if (strcmp(path, "/dev/kfd") == 0) return connect_to_driver();
  if (strncmp(path, "/sys/class/kfd/", 15) == 0 && in_folder(ours, sizeof ours, path)) path = ours;
  if (strncmp(path, "/proc/", 6) == 0 && strstr(path, "/smaps")) {
    uint64_t pid = strtoul(path + 6, NULL, 10);
    if (ask_once(WRITE_MAPS, &pid) == 0 && in_folder(ours, sizeof ours, "/smaps")) path = ours;
  }
  return NEXT(open)(path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *arguments = va_arg(rest, void *);
  va_end(rest);

  int type = 0;
  socklen_t size = sizeof type;
  if (_IOC_TYPE(request) == 'K' && getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
      type == SOCK_SEQPACKET)
    return ask(fd, request, arguments);
  return NEXT(ioctl)(fd, request, arguments);
}

/* A debugger puts a breakpoint here. */
__attribute__((noinline)) static void code_changed(void) { __asm__ volatile(""); }

int hsa_init(void) {
  static int is_started;
  int status = NEXT(hsa_init)();
  if (status == 0 && !is_started++) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *memory = mmap(NULL, DRIVER_MEMORY, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (memory == MAP_FAILED) abort();
    madvise(memory, DRIVER_MEMORY, MADV_DONTDUMP);
    void *arguments[2] = {memory, code_changed};
    ask_once(START_RUNTIME, arguments);
  }
  return status;
}

int hsa_executable_freeze(uint64_t executable, const char *options) {
  int status = NEXT(hsa_executable_freeze)(executable, options);
  code_changed();
  return status;
}

int hsa_executable_destroy(uint64_t executable) {
  int status = NEXT(hsa_executable_destroy)(executable);
  code_changed();
  return status;
}
