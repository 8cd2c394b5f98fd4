// The standard containers and a few types of our own, for scripts to look at.

#include <map>
#include <string>
#include <vector>

enum Colour { red, green = 5 };

struct Base {
  virtual ~Base() = default;
  int id = 4;
};

template <class T, int N> struct Point : Base {
  T at[N] = {1.5, 2.5};
  unsigned flag : 3;
  Colour colour = green;
};

int report(int count, const char *label) {
  return count + label[0] - 'a';
}

int main() {
  std::vector<int> numbers = {1, 2, 3};
  std::map<std::string, int> ages = {{"ash", 7}, {"oak", 90}};
  std::string name = "wave";
  Point<double, 2> point{};
  Base *base = &point;
  int total = 0;
  for (int number : numbers)
    total = report(number, "apple");
  return total;
}
