#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int is_deaf(void) {
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  return sigismember(&blocked, SIGINT);
}

int main(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  for (;;) {
    puts("waiting");
    sleep(1);
  }
}
