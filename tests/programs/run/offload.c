// OpenMP offload: a parallel loop, a reduction and a mapped variable.
#include <omp.h>
#include <stdio.h>

#pragma omp declare target
int scale = 3;
#pragma omp end declare target

int main(void) {
  int squares[300], on_host = 1;
  long sum = 0;
#pragma omp target teams distribute parallel for num_teams(3) map(from : squares) reduction(+ : sum)
  for (int i = 0; i < 300; i++) sum += squares[i] = scale * i * i;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  printf("last %d, sum %ld, on the host %d\n", squares[299], sum, on_host);
}
