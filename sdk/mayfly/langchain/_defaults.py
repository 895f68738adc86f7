"""The default policy of a review."""

IMPORTS = """
    __future__ abc array base64 bisect calendar cmath collections contextlib copy csv dataclasses datetime
    decimal difflib enum fnmatch fractions functools glob graphlib hashlib heapq html io itertools json math
    numbers operator os pathlib pprint random re sqlite3 statistics string struct sys textwrap time typing
    unicodedata uuid warnings zoneinfo binascii zlib
    IPython.display PIL dateutil matplotlib mpl_toolkits mpmath numpy openpyxl pandas plotly pyarrow pytz
    scipy seaborn sklearn statsmodels sympy
"""

BLOCKED_CALLS = """
    os.system os.popen os.exec* os.spawn* os.posix_spawn* os.fork* pty.spawn ctypes.*
    *.enable_load_extension *.load_extension
"""

# These modules can do harm as well, so only the members that are listed here are harmless.
MEMBERS = {
    "os": """
        __file__ __name__ DirEntry EX_* O_* PathLike SEEK_* [FRWX]_OK access altsep chdir close cpu_count
        curdir devnull environ error extsep fdopen fsdecode fsencode fspath fstat fsync get_terminal_size
        getcwd getegid getenv geteuid getgid getloadavg getlogin getpid getppid getuid isatty linesep listdir
        lseek lstat makedirs mkdir name open pardir path pathsep process_cpu_count read readlink rename
        replace scandir sched_getaffinity sep stat stat_result statvfs strerror sysconf times uname urandom
        utime walk write
    """,
    "os.path": "[a-z]*",
    "sys": """
        __stderr__ __stdin__ __stdout__ argv base_prefix builtin_module_names byteorder exc_info exception
        executable exit flags float_info get_int_max_str_digits getdefaultencoding getfilesystemencoding
        getrecursionlimit getrefcount getsizeof hash_info hexversion implementation int_info intern maxsize
        maxunicode path platform prefix set_int_max_str_digits setrecursionlimit stderr stdin
        stdlib_module_names stdout version version_info
    """,
    "glob": "escape glob has_magic iglob translate",
    "sqlite3": "[A-Za-z]*",
    "IPython": "__version__ display",
}

MAGICS = """
    HTML SVG autoreload capture cat cd config dhist dirs env file hist history html latex ll load_ext ls
    lsmagic magic markdown matplotlib mkdir pdef pdoc pinfo pinfo2 popd pprint precision prun psearch psource
    pushd pwd quickref reload_ext reset reset_selective set_env svg tb time timeit who who_ls whos
    writefile xdel xmode
"""
