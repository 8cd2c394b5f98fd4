// Run control on the host. The first argument picks a scene.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct Mixed { int whole; double part; };
struct Floats { float x, y, z; };
struct Large { long words[5]; };
struct Failure { int code; };

volatile int counter, handled, released;
Large table;
jmp_buf landing;

inline __attribute__((always_inline)) int twice(int n) {
  counter = counter + 1;
  return 2 * n;
}

inline __attribute__((always_inline)) int four_times(int n) {
  int half = twice(n);
  return twice(half);
}

__attribute__((noinline)) int factorial(int n) {
  if (n < 2)
    return 1; // bottom
  int rest = factorial(n - 1);
  return n * rest; // unwinding
}

__attribute__((noinline)) int tail(int n) { return factorial(n + 1); }

__attribute__((noinline)) int walk(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) {
    sum += four_times(i); // in the loop
    table.words[i] = sum;
  }
  sum += tail(n); // after the loop
  return sum;
}

Mixed mixed(char a, float b) { return {a, b * 2}; }
Floats floats(Floats in) { return {in.z, in.y, in.x}; }
Large large(Large in, long add) { in.words[4] += add; return in; }
long double extended(long double x) { return x / 4; }
long many(long a, long b, long c, long d, long e, long f, short g, Mixed h) {
  return a + b + c + d + e + f + g + h.whole;
}
int crash() { return *(volatile int *)0; }

void raise_failure(int code) { throw Failure{code}; }
void leap() { longjmp(landing, 1); }

void escapes() {
  try { throw 1; } catch (int) {}
  try {
    raise_failure(7); // throws
    counter = -1;
  } catch (Failure &failure) {
    counter = failure.code;
  }
  if (setjmp(landing) == 0)
    leap(); // jumps
  else
    counter = 9; // landed
}

void handler(int) { handled = handled + 1; }

void signals() {
  signal(SIGUSR1, handler);
  signal(SIGALRM, handler);
  raise(SIGUSR1);
  raise(SIGALRM); // quiet signal
  printf("handled %d\n", handled);
}

void *worker(void *argument) {
  for (int i = 0; i < 50; i++)
    __sync_fetch_and_add(&counter, 1); // counting
  return argument;
}

void threads() {
  pthread_t workers[3];
  for (pthread_t &thread : workers) pthread_create(&thread, nullptr, worker, nullptr);
  for (pthread_t thread : workers) pthread_join(thread, nullptr);
  printf("counted %d\n", counter);
}

void family(char *self) {
  if (fork() == 0) _exit(factorial(3));
  int status;
  wait(&status);
  printf("child gave %d\n", WEXITSTATUS(status));
  fflush(stdout);
  execl(self, self, "walk", nullptr);
}

void spawn(char *self) {
  if (vfork() == 0) execl(self, self, "walk", nullptr);
  wait(nullptr);
}

void *orphan(void *first) {
  pthread_join((pthread_t)first, nullptr);
  walk(1);
  return nullptr;
}

void leave_first() {
  pthread_t thread;
  pthread_create(&thread, nullptr, orphan, (void *)pthread_self());
  pthread_exit(nullptr);
}

void trap() {
  asm("int3"); // own trap
}

void linger() {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  alarm(300);
  puts("ready");
  fflush(stdout);
  while (!released) usleep(1000);
}

int main(int argc, char **argv) {
  const char *scene = argc > 1 ? argv[1] : "walk";
  if (!strcmp(scene, "escapes")) escapes();
  if (!strcmp(scene, "signals")) signals();
  if (!strcmp(scene, "threads")) threads();
  if (!strcmp(scene, "family")) family(argv[0]);
  if (!strcmp(scene, "spawn")) spawn(argv[0]);
  if (!strcmp(scene, "orphan")) leave_first();
  if (!strcmp(scene, "trap")) trap();
  if (!strcmp(scene, "linger")) linger();
  if (!strcmp(scene, "environment")) printf("%s %s\n", getenv("GREETING"), get_current_dir_name());
  if (!strcmp(scene, "walk")) return walk(argc > 2 ? 4 : 3) % 100;
  return released;
}
