#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int is_deaf(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  return sigismember(&blocked, SIGINT);
}

/* With an argument, it takes each signal itself. */
int main(int argc, char **argv) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  for (;;) {
    puts("waiting");
    if (argc > 1)
      sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 1});
    else
      sleep(1);
  }
}
