#include <limits.h>
#define TILE 16
#define NEGATIVE -1
#define AREA (TILE * TILE)
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define NAME(x) #x
#define SPELL(x) NAME(x)
#define JOIN(a, b) a##b
#define CALL(f, ...) f(0, ##__VA_ARGS__)
#define self (self + 1)

int cell1 = 7, self_count;

static int twice(int n) {
  return 2 * n; // in twice
}
#undef TILE
#define TILE 32

int main(void) {
  for (int i = 0; i < TILE; i++)
    self_count += twice(i);
  return 0;
}
