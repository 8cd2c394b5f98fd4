// Everyday C++, for commands that must print what GDB prints.
#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace geometry {
enum class Axis : char { X, Y, Z };
enum Flags { Visible = 1, Selected = 2, Locked = 8 };

struct Point {
  float x, y;
  Point operator+(const Point &other) const { return {x + other.x, y + other.y}; }
};

class Shape {
 public:
  enum Kind { Round, Sharp };
  static int count;
  static const int limit = 12;
  explicit Shape(Point centre) : centre(centre) { count++; }
  virtual ~Shape() {}
  virtual double area() const = 0;

 protected:
  Point centre;
};
int Shape::count;

struct Named {
  const char *name = "unit";
};

class Circle : public Shape, public virtual Named {
 public:
  Circle(Point centre, double radius) : Shape(centre), radius(radius) {}
  double area() const override {
    return 3 * radius * radius;  // in the method
  }

 private:
  double radius;
};

template <typename T, int N>
struct Ring {
  typedef T Item;
  T items[N];
  unsigned head : 4;
  int turns : 6;
  T &operator[](int index) { return items[(head + index) % N]; }
};
}  // namespace geometry

namespace geo = geometry;
typedef geometry::Circle Disc;
typedef unsigned long Length;

// It points into itself, so a copy of its bytes is no copy of it.
struct Text {
  char *start, buffer[16];
  Text(const char *text) : start(strcpy(buffer, text)) {}
  Text(const Text &other) : Text(other.start) {}
  Length size() const { return strlen(start); }
};

union Word {
  uint32_t bits;
  float number;
  uint8_t bytes[4];
};

typedef int Int4 __attribute__((vector_size(16)));

Text greeting(const char *name) { return Text(name); }
Length both(const Text &first, const Text &second) { return first.size() * 10 + second.size(); }
int scale(int value) { return value * 2; }
double scale(double value) { return value * 4; }
double measure(const Disc &disc, Length times) { return disc.area() * times; }

int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
short sparse[40] = {7};
const wchar_t *wide = L"wide";

int main() {
  using namespace geometry;
  static int calls = 3;
  Circle circle({1.5f, -2}, 2);
  Shape *shape = &circle;
  Point point = Point{1, 2} + Point{0.1f, 0};
  Point &alias = point;
  Ring<long, 3> ring = {{10, 20, 30}, 1, -5};
  Word word = {0x3fc00000};
  Int4 vector = {1, 2, 3, 4};
  Axis axis = Axis::Y;
  Flags flags = Flags(Visible | Locked);
  char line[12] = "a\tb\"";
  int (*function)(int) = scale;
  float Point::*member = &Point::y;
  int base = 100;
  auto add = [&point, base](int more) {
    return point.x + base + more;  // in the lambda
  };
  calls += add(ring[1]) + measure(circle, 2) + both(greeting("a"), greeting("bc"));  // in main
  return scale(0.0);
}
