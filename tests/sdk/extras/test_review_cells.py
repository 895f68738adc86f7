"""The review lets everyday uses of os, sys, glob, sqlite3 and magics through, and stops the rest."""

import json
import subprocess
import sys

import pytest
from mayfly.langchain import Review
from mayfly.langchain._cell import LINE_MAGICS

HARMLESS = [
    "import os\nos.makedirs('out', exist_ok=True)\nprint(os.listdir(os.getcwd()), os.environ.get('HOME'))",
    "import os\nfor top, _, names in os.walk('/tmp'):\n  print(os.path.getsize(os.path.join(top, names[0])))",
    "from os import listdir, path\nimport os.path as osp\npath.exists(osp.join('a', 'b')), listdir()",
    "from os.path import *\nexists('a')",
    "import sys\nsys.path.append('..')\nprint(sys.version, file=sys.stderr)\n'pandas' in sys.modules",
    "import sys, io\nsys.stdin = io.StringIO('1')\nsys.setrecursionlimit(10**5)\nsys.exit(0)",
    "import glob\nsorted(glob.glob('*.csv'))",
    "from glob import glob\nglob('*')",
    "import sqlite3 as sql\ndb = sql.connect('a')\nsql.Row\ndb.execute(f'select * from {t}')",
    "import os\nprint(dir(os), hasattr(os, 'fork'))",
    "table.os.value_counts(), table[table.os == 'linux'], array.ctypes.data",
    "sys = signal.lti(1, [1, 2])\nplot(sys, sys.poles)",
    "from pathlib import Path\nPath('a').unlink()",
    "from IPython.display import HTML, display\ndisplay(HTML('<b>a</b>'))",
    "%matplotlib inline\n%config InlineBackend.figure_format = 'retina'\n%load_ext autoreload\n%autoreload 2",
    "%time total = sum(range(9))\nt = %timeit -n 1 -r1 -o print('a  b', f'{total}')",
    "%%time\nimport os\nos.getcwd()",
    "%%timeit -n2 x = 1\nx + 1",
    "%%capture out\n%pwd\n%cd {folder}\n%whos",
    "%%writefile notes.txt\n!not a command\nos.system",
    "%ls -l data/*.csv",
    "ls",
    "pwd",
    "len?",
    "rm = 1",
    "note = '''\n![chart](c.png)\n%run\n'''",
    "  x = 1\n  print(x)",
    ">>> 1 + 1",
    "%time x = 1\r\nprint(x)\r\n",
]

REFUSED = [
    "import glob\nglob.os.system('ls')",
    "import os\nos.path.os.popen('ls')",
    "import random\nrandom._os.execv('ls', [])",
    "pd.io.common.os.system('ls')",
    "from glob import os as o\no.system('ls')",
    "import os\no = os\no.system('ls')",
    "import sys\nsys.modules['os'].system('ls')",
    "sys.modules.get('os').system('ls')",
    "globals()['os'].system('ls')",
    "getattr(os, 'system')('ls')",
    "vars(os)['system']('ls')",
    "os.__dict__['system']('ls')",
    "operator.attrgetter('_os.system')(random)('ls')",
    "db.enable_load_extension(True)",
    "sqlite3.connect(':memory:').load_extension('x')",
    "getattr(db, 'load_extension')('x')",
    "x = 1\nif x:\n    !ls",
    "files = !ls",
    "!!ls",
    "%sx ls",
    "x = %system ls",
    "\n\n%%bash\nls",
    "  %%sh\n  ls",
    "%%script perl\n1",
    "%%!\nls",
    "%run a.py",
    "%alias go ls",
    "%rm -rf data",
    "rm -rf /data",
    "run a.py",
    "%ls .; rm -r data",
    "%cat $(reboot)",
    "ls {name}",
    "%pip list && ls",
    "%time os.system('ls')",
    "%time !ls",
    "%time rm -rf /data",
    "time os.system('ls')",
    "%timeit -n1 -r 1 os.system('ls')",
    "%%timeit os.system('ls')\npass",
    "%%timeit\nos.system('ls')",
    "%%time\n%%capture\n!ls",
    "%prun -q os.system('ls')",
    "%%prun\nos.system('ls')",
    '%time """ "; os.system(\'ls\'); " """',
    "import os as o\n%time o.system('ls')",
    "%cd {os.system('ls')}",
    "%%writefile {os.popen('ls').read()}\na",
    "/os.system 'ls'",
    ",os.system ls",
    "In [1]: !ls",
    "get_ipython().system('ls')",
    "get_ipython().run_cell_magic('bash', '', 'ls')",
    "%time (",
    "%pwd\n#\u2028%pwd \\\nos.system('ls')",
    "#\u2028%pwd \\\nos.system('ls')",
]

FOR_A_PERSON = [
    "import os\nos.remove('a')",
    "os.removedirs('a/b')",
    "os.kill(1, 9)",
    "os.chmod('a', 0o600)",
    "from os import unlink",
    "from os import *",
    "import os as o",
    "from pathlib import os as o",
    "from matplotlib import subprocess",
    "import matplotlib\nmatplotlib.shutil.rmtree('a')",
    "shutil.rmtree('a')",
    "for path in Path('.').rglob('*'): path.unlink()",
    "o.system('ls')",
    "getattr(os, 'sys' + 'tem')",
    "[os][0]",
    "def call(module=os): pass",
    "vars(glob)",
    "getattr(os.path, name)",
    "other = random._os",
    "os.getcwd.__self__",
    "sys.modules[name]",
    "from sys import modules",
    "sys._getframe()",
    "sys.meta_path.clear()",
    "sys.settrace(f)",
    "sys.breakpointhook('ls')",
    "sys.exc_info()[2].tb_frame.f_globals",
    "breakpoint('ls')",
    "enum.bltns.eval('1')",
    "db.execute('select LOAD_EXTENSION(?)', [x])",
    "get_ipython().system(command)",
    "shell = get_ipython()",
    "import IPython.display\nIPython.utils.process.system",
    "%pip install six",
    "pip install six",
    "%load_ext cython",
    "%matplotlib module://mine",
    "%config InteractiveShell.ast_transformers = [x]",
    "%config InlineBackend.rc = $text",
    "%%javascript\n1",
    "%unheard_of",
    "%timeit -qo-n1",
    "system('ls')",
    "%time import socket",
    "%pycat os.system('ls')",
    "os = os\ngetattr(os, name)",
    "(lambda os=os: getattr(os, name))()",
    "import os\nos",
    "random.__getattribute__('_os')",
    "exit._ip.run_cell('!ls')",
    "from sklearn.utils._testing import check_output",
]


@pytest.mark.parametrize(
    ("code", "risk"),
    [(code, "low") for code in HARMLESS]
    + [(code, "medium") for code in FOR_A_PERSON]
    + [(code, "high") for code in REFUSED],
)
def test_ratings(code, risk):
    assessment = Review().assess(code)
    assert assessment.risk == risk, assessment


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        pytest.param("%pwd\n" * 450 + f"x = '{'a' * 90_000}'", "too many magics", id="magics"),
        pytest.param("a" + ".os" * 200, "parts", id="parts"),
        pytest.param("".join(f"from math import a{n} as b\n" for n in range(200)), "one name", id="meanings"),
    ],
)
def test_code_that_would_take_long_to_review_is_refused(code, cause):
    [finding] = Review().assess(code).findings
    assert finding.risk == "high" and cause in finding.message


def test_a_finding_has_the_line_of_the_cell():
    code = "\n\n%%time\nx = 1\n%time os.system('ls')\n!ls\npickle.loads(x)"
    found = {item.rule: item.line for item in Review().assess(code).findings}
    assert (found["call"], found["shell"], found["B301"]) == (5, 6, 7)


def test_members_and_magics_of_ones_own():
    review = Review(allowed_members=Review.DEFAULT_ALLOWED_MEMBERS | {"os.remove"}, allowed_magics={"pip"})
    assert review.assess("import os\nos.remove('a')\n%pip install six").risk == "low"
    assert review.assess("%pwd").risk == "medium"
    assert review.assess("%pip install six; ls").risk == "high"
    assert Review(allowed_members=()).assess("import os as o\no.kill(1, 9)").risk == "low"
    assert Review(ignored_rules={"shell"}).assess("!ls").risk == "low"


def test_every_magic_that_needs_no_percent_sign_is_known(tmp_path):
    program = (
        "import IPython, json\n"
        "manager = IPython.InteractiveShell().magics_manager\n"
        "manager.load_all_lazy_magics()\n"
        "print(json.dumps(list(manager.lsmagic()['line'])))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], env={"IPYTHONDIR": str(tmp_path)})
    magics = set(json.loads(printed))
    assert "rm" in magics and magics <= LINE_MAGICS, magics - LINE_MAGICS
