"""The guest's C library against the host's glibc: one program runs on both, and must print the same."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

GUEST_PYTHON = Path(__file__).resolve().parents[2] / "build/guest/sdk/bin/python3"


def differences(code, **environment):
    """Runs code that fills the dict `answers`, and gives the entries that differ."""
    whole = f"answers = {{}}\n{textwrap.dedent(code)}\nimport json\nprint(json.dumps(answers))"
    ours, linux = (
        json.loads(subprocess.check_output([python, "-I", "-c", whole], env=environment))
        for python in (GUEST_PYTHON, sys.executable)
    )
    assert ours.keys() == linux.keys() and ours
    return {key: (ours[key], linux[key]) for key in ours if ours[key] != linux[key]}


# The C functions are called directly, since what Python does around them depends on its version.
FORMAT = """
    import ctypes, itertools, string
    libc = ctypes.CDLL(None)
    def moment(seconds, convert=libc.localtime_r):
        fields = ctypes.create_string_buffer(64)
        convert(ctypes.byref(ctypes.c_int64(seconds)), fields)
        return fields
    def formatted(pattern, fields, room=200):
        narrow, wide = ctypes.create_string_buffer(200), ctypes.create_unicode_buffer(200)
        length = libc.strftime(narrow, room, pattern.encode(), fields)
        return narrow[:length].decode(), wide[: libc.wcsftime(wide, room, pattern, fields)]
"""


def test_strftime_has_every_directive_flag_and_width():
    code = """
    flags = ["", *"_-0^#", "^#", "0_", "-0"]
    directives = [*string.ascii_letters, *"%:字", ""]
    for seconds in 1709651045, -62000000000:
        fields = moment(seconds)
        for parts in itertools.product(flags, ["", "1", "3", "12"], ["", "E", "O"], directives):
            pattern = "<%" + "".join(parts)
            answers[f"{pattern} at {seconds}"] = formatted(pattern, fields)
    """
    assert differences(FORMAT + code, TZ="XST3:30") == {}


@pytest.mark.parametrize("zone", ["UTC0", "EST5EDT,M3.2.0,M11.1.0", "IST-5:30"])
def test_strftime_agrees_on_any_date(zone):
    code = """
    import random
    rng = random.Random(1)
    pattern = " ".join("%" + letter for letter in "aBCdegGHIjklpPsuUVwWyYzZ")
    new_years = [year * 31556952 + day * 86400 for year in range(1, 60) for day in range(-4, 5)]
    for seconds in new_years + [rng.randrange(2**31) for _ in range(500)]:
        answers[seconds] = formatted(pattern, moment(seconds))
    for seconds in (rng.randrange(-(10**11), 10**12) for _ in range(500)):
        answers[seconds] = formatted(pattern.replace("%s", ""), moment(seconds, libc.gmtime_r))
    for room in range(12):
        answers[f"room {room}"] = [formatted(each, moment(0), room) for each in ("%F", "%99999999999d")]
    """
    assert differences(FORMAT + code, TZ=zone) == {}


@pytest.mark.parametrize("zone", ["EST5EDT", "PST8PDT", "AAA4BBB", "GMT+3", "CET-1CEST,M3.5.0,M10.5.0/3"])
def test_summer_time_comes_and_goes_as_on_linux(zone):
    code = """
        import time
        for day in range(19_000, 20_000, 3):
            answers[day] = time.strftime("%F %T %Z %z", time.localtime(day * 86400 + 60_000))
        for day in 10, 31:  # on which 02:30 was skipped, in America and in Europe
            for hour in 1, 2, 3:
                answers[f"{day} {hour}"] = time.mktime((2024, 3, day, hour, 30, 0, 0, 0, -1))
    """
    assert differences(code, TZ=zone, TZDIR="/absent") == {}


def test_an_odd_zone_is_read_as_on_linux():
    code = """
        import os, time
        unknown = ["JST", "utc", "asia/tokyo", "Foo-bar", ":Foo", "/absent", "+05:30", "Z", "AB3", ""]
        odd = ["UTC+25", "AAA3:99", "ABCDEFGHIJ3", "EST5EDT,M3.2.0", "AAA-10BBB,M10.1.0,M4.1.0/3"]
        for zone in unknown + odd:
            os.environ["TZ"] = zone
            time.tzset()
            moments = -47_000_000, -30_000_000, 1_704_067_200, 1_720_000_000
            answers[zone] = [time.strftime("%F %T %Z %z", time.localtime(each)) for each in moments]
    """
    assert differences(code) == {}


def test_python_formats_dates_as_on_linux():
    code = """
        import datetime, time
        answers["gnu"] = datetime.datetime(2024, 3, 5, 15, 4).strftime("%l:%M%P %k %^b %-d, up 5% or 6%")
        answers["zone"] = time.strftime("%Z %z", time.gmtime(0)), time.strftime("%Z %z", time.localtime(0))
        answers["tuple"] = time.strftime("%Z %c", (2024, 7, 1, 0, 0, 0, 0, 183, 1))
    """
    assert differences(code, TZ="EST5EDT,M3.2.0,M11.1.0") == {}


@pytest.mark.parametrize("environment", [{"LC_ALL": "C"}, {"LANG": "C.UTF-8"}, {"LANG": "xx_YY.UTF-8"}, {}])
def test_a_locale_without_data_is_refused(environment):
    code = """
        import locale, sys
        answers["encoding"] = sys.stdout.encoding, sys.getfilesystemencoding()
        for category in "LC_ALL", "LC_CTYPE", "LC_NUMERIC", "LC_TIME", "LC_COLLATE", "LC_MONETARY":
            for name in "", "C", "POSIX", "C.UTF-8", "C.utf8", "xx_YY.UTF-8", "xx", "C.x", "x" * 40, "../C":
                locale.setlocale(locale.LC_ALL, "C")
                try:
                    answer = locale.setlocale(getattr(locale, category), name)
                except locale.Error:
                    answer = None
                is_utf8 = locale.nl_langinfo(locale.CODESET) == "UTF-8"
                answers[f"{category} {name}"] = answer and ";" not in answer and answer, is_utf8
    """
    assert differences(code, **environment) == {}


def test_errors_and_signals_have_their_usual_words():
    code = """
        import os, signal
        answers.update({f"error {number}": os.strerror(number) for number in [*range(133), 999, -1]})
        answers.update({f"signal {number}": signal.strsignal(number) for number in range(1, 32)})
    """
    assert differences(code) == {}
