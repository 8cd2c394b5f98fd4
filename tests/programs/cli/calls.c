#include <unistd.h>

int total;
volatile int spinning = 1;

int factorial(int value) {
  if (value <= 1) /* test */
    return 1; /* base */
  return value * factorial(value - 1); /* recurse */
}

void add(int amount) { total += amount; }

void idle(void) { usleep(1000); }

int main(int argc, char **argv) {
  for (int i = 1; i <= 5; i++)
    add(i); /* loop */
  total = factorial(4); /* call */
  while (argc > 1 && spinning)
    idle();
  return total; /* end */
}
