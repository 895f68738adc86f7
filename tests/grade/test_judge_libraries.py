"""What the image `judge` has for the tests and answers of data sets."""


def test_the_image_has_the_libraries_that_data_sets_use(expect, with_judge):
    programs = {
        "cpp": (
            "#include <boost/any.hpp>\n#include <openssl/md5.h>\n"
            "int f() { unsigned char sum[16]; return boost::any_cast<int>(boost::any(+*MD5(sum, 0, sum))); }",
            "int main() { assert(f() == 0xd4); }",
        ),
        "go": ("func f() int { return 1 }", "func TestF(t *testing.T) { assert.Equal(t, 1, f()) }"),
        "java": (
            "class F { static int f() { return org.javatuples.Pair.with(1, 2).getValue0(); } }",
            "class Main { public static void main(String[] words) { assert F.f() == 1; } }",
        ),
        "rust": (
            'fn f() -> bool { rand::random::<f32>() < 2.0 && regex::Regex::new("a").is_ok() }',
            'fn main() { assert!(f() && md5::compute("")[0] == 0xd4); }',
        ),
        "js": ("const f = () => [1]", "console.assert(require('lodash').isEqual(f(), [1]))"),
        "sh": ("f() { echo '1 / 2' | bc -l; }", "[[ $(f) = .5* ]]"),
    }
    rows = [{"language": name, "code": code, "test": test} for name, (code, test) in programs.items()]
    expect([("passed", row | {"entry_point": "f"}) for row in rows])
