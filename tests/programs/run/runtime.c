// Calls the HSA runtime directly, and wrongly, in the way that its argument names.
#include <dlfcn.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static hsa_agent_t gpu;
static hsa_amd_memory_pool_t pool;

static hsa_status_t last_agent(hsa_agent_t agent, void *unused) { return gpu = agent, 0; }
static hsa_status_t first_pool(hsa_amd_memory_pool_t found, void *unused) {
  return pool = found, HSA_STATUS_INFO_BREAK;
}

static void submit(hsa_kernel_dispatch_packet_t packet) {
  hsa_queue_t *queue;
  hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, 0, 0, &queue);
  memcpy((char *)queue->base_address + 2, (char *)&packet + 2, sizeof packet - 2);
  __atomic_store_n((uint16_t *)queue->base_address, packet.header, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell_signal, hsa_queue_add_write_index_relaxed(queue, 1));
  pause();
}

// Sends random requests on connections of its own to the wavedbg that started it.
static void babble(void) {
  struct sockaddr_un address = {AF_UNIX};
  const char *name = getenv("WAVEDBG_SOCKET");
  strcpy(address.sun_path + 1, name);
  for (int round = 0; round < 40; round++) {
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    connect(fd, (void *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    struct __attribute__((packed)) {
      uint32_t size;
      uint8_t tag;
      uint64_t words[12];
    } message = {sizeof message - 4, 0, {1ul << 44, 1ul << 30}};
    for (int i = 0; i < 200 && send(fd, &message, sizeof message, MSG_NOSIGNAL) > 0; i++) {
      uint64_t edges[] = {0, 0, 0, 1, 1ul << 44, (1ul << 44) + (2 << 20), -1, -4096, rand()};
      // All requests but a copy, whose failure would end the run.
      do message.tag = 1 + rand() % 15; while (message.tag == 8);
      for (int word = 0; word < 2; word++) message.words[word] = edges[rand() % 9];
    }
    shutdown(fd, SHUT_WR);
    while (read(fd, &message, sizeof message) > 0) {}
    close(fd);
  }
}

// Prints the status of loading a code object whose buffer has been used again.
static void deserialize(const char *path) {
  static char buffer[1 << 20];
  hsa_code_object_t object;
  hsa_executable_t executable;
  hsa_code_object_deserialize(buffer, fread(buffer, 1, sizeof buffer, fopen(path, "r")), "", &object);
  memset(buffer, 0, sizeof buffer);
  hsa_executable_create_alt(HSA_PROFILE_BASE, 0, "", &executable);
  printf("%d\n", hsa_executable_load_code_object(executable, gpu, object, ""));
}

int main(int argc, char **argv) {
  const char *what = argv[1];
  if (!strcmp(what, "babble")) babble();
  if (hsa_init()) return 1;
  hsa_iterate_agents(last_agent, NULL);
  hsa_amd_agent_iterate_memory_pools(gpu, first_pool, NULL);
  char *memory, name[64];
  hsa_amd_memory_pool_allocate(pool, 100, 0, (void **)&memory);
  hsa_agent_get_info(gpu, HSA_AGENT_INFO_NAME, name);
  puts(name);

  if (!strcmp(what, "missing")) {
    hsa_amd_ipc_memory_t handle;
    for (int i = 0; i < 2; i++) printf("%#x\n", hsa_amd_ipc_memory_create(memory, 100, &handle));
    printf("%#x\n", hsa_amd_memory_pool_free(memory + 1));
    for (int i = 2; i < argc; i++)
      if (!dlvsym(RTLD_DEFAULT, argv[i], "ROCR_1")) printf("no %s\n", argv[i]);
  }
  if (!strcmp(what, "deserialize")) deserialize(argv[2]);
  if (!strcmp(what, "copy")) hsa_amd_memory_fill(memory, 7, 2000);
  if (!strcmp(what, "kernel")) submit((hsa_kernel_dispatch_packet_t){.header = 2, .kernel_object = 64});
  if (!strcmp(what, "signal")) submit((hsa_kernel_dispatch_packet_t){.header = 3, .completion_signal = {8}});
  if (!strcmp(what, "packet")) submit((hsa_kernel_dispatch_packet_t){.header = 9});
}
