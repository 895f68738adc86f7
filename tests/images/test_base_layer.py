"""The base layer's programs, run on the host: what is checked here does not depend on the guest kernel."""

import os
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SDK = REPOSITORY / "build/guest/sdk"
ROOT = SDK / "root"


def python(code):
    done = subprocess.run(
        [SDK / "bin/python3", "-I", "-c", textwrap.dedent(code)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.parametrize("program", ["strings_check.c", "searches_check.c"])
def test_string_functions_agree_with_byte_loops(tmp_path, program):
    source = Path(__file__).with_name(program)
    subprocess.run(
        [SDK / "bin/cc", "-O2", "-fno-builtin", "-D_GNU_SOURCE", source, "-o", tmp_path / "check"], check=True
    )
    subprocess.run([SDK / "bin/run", tmp_path / "check"], check=True)


def test_short_ints_give_what_the_general_code_gives():
    """A subclass of int takes none of the interpreter's short cuts."""
    code = """
        import random
        class General(int): pass
        def outcome(function, *values):
            try: return repr(function(*values))
            except (ArithmeticError, ValueError) as error: return repr(error)
        def updating(sign):
            exec(f"def update(a, b): a {sign}= b; return a", globals())
            return update
        signs = "% // & | ^ >>".split()
        functions = [eval(f"lambda a, b: a {sign} b") for sign in signs] + [updating(sign) for sign in signs]
        functions += [eval(f"lambda a, b: (a,) {sign} (b,)") for sign in "< <= == != > >=".split()]
        functions += [min, max, lambda a, b: a in [b], lambda a, b: (str(a), f"{b}")]
        random.seed(1)
        edges = [2**bits for bits in (0, 6, 8, 30, 31, 32, 60, 63, 64)] + [10**power for power in range(20)]
        values = [edge + step for edge in edges for step in (-1, 0, 1)]
        values += [random.getrandbits(bits) for bits in range(1, 66, 2)]
        values += [-value for value in values]
        pairs = [(a, b) for a in values for b in [a + 1 - 1, 0, *random.sample(values, 40)]]
        print([(a, b) for a, b in pairs for function in functions
               if outcome(function, a, b) != outcome(function, General(a), General(b))])
        print([value for value in values if str(value) != "%d" % value])
    """
    assert python(code) == "[]\n[]"


def test_character_classes_agree_with_the_unicode_database():
    code = r"""
        import re
        text = "".join(map(chr, range(0x700)))
        print(re.findall(r"\d", text) == [letter for letter in text if letter.isdecimal()])
        print(re.findall(r"\w", text) == [letter for letter in text if letter.isalnum() or letter == "_"])
    """
    assert python(code) == "True\nTrue"


def test_every_system_call_in_libc_can_jump_to_the_kernel():
    listing = subprocess.check_output(
        ["objdump", "-d", "--no-show-raw-insn", ROOT / "lib/ld-musl-x86_64.so.1"]
    )
    before_each = re.findall(rb":\t(.*)\n.*:\tsyscall *\n", listing)
    assert len(before_each) > 300
    assert {tuple(instruction.split()) for instruction in before_each} == {(b"jmp", b"*%r11")}


def test_extension_modules_have_the_musllinux_suffix():
    suffix = python("import sysconfig; print(sysconfig.get_config_var('EXT_SUFFIX'))")
    assert suffix == ".cpython-313-x86_64-linux-musl.so"


def test_modules_that_need_libraries_work():
    code = """
        import bz2, ctypes, ctypes.util, _decimal, hashlib, lzma, sqlite3, ssl, zlib
        for codec in bz2, lzma, zlib:
            assert codec.decompress(codec.compress(b"x" * 999)) == b"x" * 999
        assert ctypes.CDLL(ctypes.util.find_library("c")).abs(-3) == 3
        assert len(hashlib.scrypt(b"a", salt=b"b", n=2, r=1, p=1)) == 64
        assert list(sqlite3.connect(":memory:").execute("select sqrt('[9]' ->> 0)")) == [(3,)]
        print("字".encode("gbk").hex())
    """
    assert python(code) == "d7d6"


def test_time_zones_and_authorities_are_there():
    code = f"""
        import datetime, ssl, zoneinfo
        zoneinfo.reset_tzpath(["{ROOT}/usr/share/zoneinfo"])
        print(datetime.datetime(2030, 7, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris")).tzname())
        print(len(ssl.create_default_context(cafile="{ROOT}/etc/ssl/cert.pem").get_ca_certs()) > 100)
    """
    assert python(code).split() == ["CEST", "True"]


@pytest.mark.parametrize(("stack_mib", "least_depth"), [(0, 8_000), (128, 150_000)])
def test_recursion_through_c_uses_the_threads_stack_and_then_raises(stack_mib, least_depth):
    code = f"""
        import functools, sys, threading
        @functools.cache
        def descend(depth):
            try:
                return descend(depth + 1)
            except RecursionError:
                return depth
        sys.setrecursionlimit(10**8)
        threading.stack_size({stack_mib} << 20)
        threading.Thread(target=lambda: print(descend(0))).start()
    """
    assert int(python(code)) > least_depth


def mib_grown(code):
    """The figures that code notes with `note(field)`, in MiB above its resident size at the start."""
    prelude = """
        def mib(field):
            return next(int(line.split()[1]) >> 10 for line in open("/proc/self/status") if field in line)
        def note(field, start=mib("VmRSS")):
            print(mib(field) - start)
    """
    return map(int, python(textwrap.dedent(prelude) + textwrap.dedent(code)).split())


def test_large_blocks_are_untouched_grow_in_place_and_go_back():
    zeroed, peak, shrunk = mib_grown("""
        zeros = bytes(200 << 20)
        note("VmRSS")
        grown = bytearray()
        for step in range(100):
            grown += bytes([step]) * (1 << 20)
        assert all(grown[step << 20] == step for step in range(100))
        note("VmHWM")
        del grown[1 << 10 :], zeros
        assert grown == bytes(1 << 10)
        note("VmRSS")
    """)
    assert zeroed < 10
    assert peak < 140
    assert shrunk < 40


def test_a_loop_over_large_blocks_touches_no_new_pages():
    code = """
        import io, os, resource
        reader, writer = os.pipe()
        def grow():
            with io.BytesIO() as file:
                for _ in range(100): file.write(b"x" * 65536)
        def read(): os.write(writer, b"x"); os.read(reader, 1 << 26)
        for step in (read, grow, lambda: b"x" * (20 << 20)):
            for _ in range(3): step()
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            for _ in range(20): step()
            print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before < 20)
    """
    assert python(code).split() == ["True"] * 3


def test_zeroed_blocks_stay_untouched_after_one_has_been_freed():
    code = """
        import resource
        bytes(20 << 20)
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        blocks = [bytes(20 << 20) for _ in range(40)]
        print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)
    """
    assert int(python(code)) < 5 * (20 << 20) // 4096


def test_empty_spans_go_back_at_once_and_the_rest_before_a_large_block():
    full, freed, released = mib_grown("""
        small = [[number] for number in range(3_000_000)]
        note("VmRSS")
        del small
        note("VmRSS")
        untouched = bytes(40 << 20)
        note("VmRSS")
    """)
    # Of about eleven spans, those stay in which a long-lived block of the interpreter's happens to lie.
    assert full - freed > 100
    assert released < 30


@pytest.mark.parametrize("seed", range(3))
def test_live_blocks_keep_their_contents_as_threads_allocate_and_free(seed):
    code = f"""
        import concurrent.futures, random
        blocks = [b"x"] * 64
        def replace_some(turn):
            rng = random.Random({seed} * 1000 + turn)
            for _ in range(40):
                block = bytearray([rng.randrange(1, 256)]) * int(2 ** rng.uniform(10, 24.5))
                blocks.insert(rng.randrange(64), block)
                blocks.pop()
            return all(block[0] and block == block[:1] * len(block) for block in blocks[:])
        for first in range(0, 12, 3):
            with concurrent.futures.ThreadPoolExecutor(2) as pool:
                print(*pool.map(replace_some, [first, first + 1]), replace_some(first + 2))
    """
    assert python(code).split() == ["True"] * 12


def test_a_layer_depends_only_on_names_modes_and_contents(tmp_path):
    for name, files in (("one", "ab"), ("two", "ba")):
        (tmp_path / name).mkdir()
        for file in files:
            (tmp_path / name / file).write_text(file)
        os.utime(tmp_path / name / files[0], (1e9, 1e9))
        subprocess.run([REPOSITORY / "images/make-layer", name, f"{name}.erofs"], cwd=tmp_path, check=True)
    assert (tmp_path / "one.erofs").read_bytes() == (tmp_path / "two.erofs").read_bytes()
    printed = subprocess.check_output(["xxhsum", "-H2", "one.erofs"], cwd=tmp_path, text=True)
    assert (tmp_path / "one.erofs.xxh").read_text() == printed[:32] + "\n"


def test_a_program_that_writes_a_profile_links_and_runs(tmp_path):
    """Python's profile-guided optimization needs this, whichever glibc gcc's own library was compiled for."""
    source = Path(__file__).with_name("glibc_names_check.c")
    subprocess.run([SDK / "bin/cc", "-fprofile-generate", source, "-o", "check"], cwd=tmp_path, check=True)
    assert subprocess.check_output([SDK / "bin/run", tmp_path / "check"]) == b"count 42 of 7\n"
    assert [path.stat().st_size > 0 for path in tmp_path.glob("*.gcda")] == [True]


def test_libpython_starts_at_a_huge_page():
    library = (ROOT / "usr/lib/libpython3.13.so.1.0").read_bytes()
    assert (SDK / "base.erofs").read_bytes().index(library) % (2 << 20) == 0
