// The kernel of the capture in chase/, which must go on loading as it is. Each work-group takes a
// ticket, so which of them follows the bad link depends on the schedule.
extern "C" __attribute__((global)) void chase(int *tickets, const int *links) {
  for (int round = 0; round < 20; round++) __builtin_amdgcn_s_sleep(1);
  int ticket = __atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED);
  tickets[links[ticket]] = ticket;
}
