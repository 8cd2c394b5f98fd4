// Classes, arrays and pointers for the commands in shapes.mi.

struct Named {
  const char *name = "shape \"A\"";
  static int count;
};
int Named::count = 2;

class Box : public Named {
public:
  int sides[3] = {1, 2, 3};
  union {
    int tag = 65;
    char letter;
  };
  Box *next = nullptr;

private:
  unsigned flags : 3;
};

int volume(const Box &box, int factor) {
  int product = factor;
  for (int side : box.sides)
    product *= side;
  return product;
}

int main() {
  Box box{};
  box.next = &box;
  int total = volume(box, 10);
  box.sides[1] = total;
  return total - 58;
}
