"""Contexts in bash, and those that cannot be had. tests/stock has JavaScript's."""

import e2b
import pytest
from e2b_code_interpreter import Sandbox


@pytest.fixture
def box(server):
    return Sandbox.create("base", envs={"A": "kept"})


def bash(box, code, **options):
    execution = box.run_code(code, **(options if "context" in options else {"language": "bash", **options}))
    error = execution.error and (execution.error.name, execution.error.value)
    return error or "".join(execution.logs.stdout)


def test_state_is_kept_through_errors_and_a_pause(box):
    assert (
        bash(box, "\ufeffx=1\r\nf() { echo $x ${list[1]} $PWD; }; declare -a list=(a b); cd /tmp; PS1=no")
        == ""
    )
    assert bash(box, "if then") == bash(box, "echo 'open") == ("ExitStatus", "2")
    failed = box.run_code("echo out; echo err >&2; (exit 7)", language="bash")
    assert (failed.logs.stdout, failed.logs.stderr, failed.error.value) == (["out\n"], ["err\n"], "7")
    assert failed.execution_count == 4
    box.pause()
    assert bash(Sandbox.connect(box.sandbox_id), "cat; f") == "1 b /tmp\n"


def test_the_shell_outlives_the_clearing_of_temporary_files(box):
    assert bash(box, "x=1; rm -r /dev/shm/.bash-*") + bash(box, "echo $x") == "1\n"


def test_variables(box):
    odd = "it's $(a)\n`b` !c"
    assert bash(box, 'printenv A; echo "$B"', envs={"A": "own", "B": odd}) == f"own\n{odd}\n"
    assert bash(box, "echo $A ${B-unset}") == "kept unset\n"
    assert bash(box, "true", envs={"a-b": "1"})[0] == "ValueError"


@pytest.mark.parametrize("wait", ["sleep 100", "f() { while :; do :; done; }; f", "(sleep 100 | cat)"])
def test_an_interrupt_ends_the_cell_and_keeps_the_shell(server, wait):
    box = server.create()
    box.execute("x=1", language="bash")
    lines = box.execute(f"{wait}; x=2", language="bash", env_vars={"B": "own"}, wall_timeout=0.2)
    assert lines["error"]["name"] == "TimeoutError"
    assert box.execute("echo $x $B", language="bash")["stdout"]["text"] == "1\n"


def test_an_exit_is_reported_and_the_next_cell_has_a_new_shell(box):
    name, value = bash(box, "x=1; (sleep 100) & exit 3")
    assert name == "InterpreterExited" and "status 3" in value
    assert bash(box, "echo ${x-new}") == "new\n"


def test_contexts_and_forks_are_apart(box):
    context = box.create_code_context(language="bash", cwd="/tmp")
    bash(box, "x=1; RANDOM=5")
    assert bash(box, "echo ${x-none} $PWD", context=context) == "none /tmp\n"
    assert [each.language for each in box.list_code_contexts()] == ["python", "bash", "bash"]
    draws = {bash(copy, "echo $x $RANDOM $RANDOM") for copy in box.fork(count=2)}
    assert len(draws) == 2 and all(each.startswith("1 ") for each in draws)


def test_a_context_in_roots_folder_runs_as_root(box):
    box.commands.run("mkdir -m 700 /tmp/own", user="root")
    context = box.create_code_context(cwd="/tmp/own")
    box.restart_code_context(context)
    assert box.run_code("import os; os.getuid(), os.getcwd()", context=context).text == "(0, '/tmp/own')"
    assert bash(box, "id -u", context=box.create_code_context(language="bash", cwd="/tmp")) == "1000\n"


def test_a_missing_language_is_named(box):
    with pytest.raises(e2b.SandboxException, match="no node on its PATH"):
        box.run_code("1", language="js")
    with pytest.raises(e2b.SandboxException, match="no node on its PATH"):
        box.create_code_context(language="typescript")
    with pytest.raises(e2b.SandboxException, match="does not support the language 'r'"):
        box.run_code("1", language="r")
    assert len(box.list_code_contexts()) == 1
