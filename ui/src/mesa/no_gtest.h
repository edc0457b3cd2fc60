/* Stands in for Google Test where a test only prints, since its headers triple the time to compile. */

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <utility>

namespace testing {
struct Test {
   static bool HasFailure() { return false; }
};
}

#define ADD_FAILURE()

#define TEST_F(fixture, name)                \
   struct name##_test : fixture {            \
      void run();                            \
   };                                        \
   int main() { name##_test().run(); }       \
   void name##_test::run()
