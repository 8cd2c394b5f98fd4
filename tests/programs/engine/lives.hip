// How a GPU program waits, fails and multiplies. The first argument picks a scene.
#include <assert.h>
#include <hip/hip_runtime.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

__device__ volatile int released;

__global__ void spin(volatile int *started) {
  while (!released)
    *started = 1; // waiting
}

__global__ void talk() {
  int item = threadIdx.x;
  printf("item %d\n", item); // prints
  assert(item != 1); // asserts
}

__global__ void fail(int how, void (*nowhere)()) {
  if (how == 'b') nowhere();
  if (how == 'd') asm volatile("s_trap 3"); // debug trap
  if (how == 'i') asm volatile(".long 0xffffffff"); // no instruction
  if (how == 't') __builtin_trap(); // trap
}

__global__ void square(int *cell) {
  *cell *= *cell; // squares
}

int *shared_cell(int value) {
  int *cell;
  hipHostMalloc(&cell, sizeof *cell);
  *cell = value;
  return cell;
}

int squared(int value) {
  int *cell = shared_cell(value);
  square<<<1, 1>>>(cell);
  hipDeviceSynchronize();
  return *cell;
}

void linger() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  alarm(120);
  volatile int *started = shared_cell(0);
  spin<<<2, 64>>>(started);
  while (!*started) hipStreamQuery(0), usleep(1000);
  printf("spinning in %d\n", getpid());
  fflush(stdout);
  hipDeviceSynchronize();
  puts("released");
}

void family(char *self) {
  for (int value : {3, 4})
    if (fork() == 0) exit(squared(value));
  int sum = squared(5), status;
  while (wait(&status) > 0) sum += WEXITSTATUS(status);
  printf("squares add up to %d\n", sum);
  fflush(stdout);
  execl(self, self, "square", nullptr);
}

int main(int argc, char **argv) {
  const char *scene = argv[1];
  if (!strcmp(scene, "linger")) linger();
  if (!strcmp(scene, "family")) family(argv[0]);
  if (!strcmp(scene, "square")) printf("the square is %d\n", squared(6));
  if (!strcmp(scene, "talk")) talk<<<1, 2>>>();
  if (!strcmp(scene, "fail")) fail<<<1, 4>>>(*argv[2], (void (*)())0x100);
  return hipDeviceSynchronize();
}
