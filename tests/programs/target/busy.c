/* Calls tick() 1,000 times, from four threads, while timers fire and children come and go. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

int ticks;
short rounds;
__thread int own = 41;

void tick(void) { __atomic_add_fetch(&ticks, 1, __ATOMIC_SEQ_CST); }

static void on_alarm(int signal) {}

static void *work(void *unused) {
  for (int i = 0; i < 250; i++) tick();
  return 0;
}

int main(int argc, char **argv) {
  if (argc > 1) return atoi(argv[1]);
  signal(SIGALRM, on_alarm);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, 0);
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, 0);
  int status;
  if (fork() == 0) tick(), _exit(3);
  wait(&status);
  int sum = WEXITSTATUS(status) + WEXITSTATUS(system("exit 4"));
  for (int i = 0; i < 4; i++) pthread_join(threads[i], 0), rounds++;
  return ticks == 1000 ? sum : 1;
}
