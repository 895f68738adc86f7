"""The tool in a real LangGraph graph with a checkpointer. The tests write the model's tool calls."""

import asyncio
import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import mayfly
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from mayfly.langchain import Review, python_tool
from processes import live_children

RISKY = "import socket\nruns = globals().get('runs', 0) + 1\nruns"


class Thread:
    def __init__(self, thread_id=None, checkpointer=None, **options):
        builder = StateGraph(MessagesState).add_node("tools", ToolNode([python_tool(**options)]))
        self.graph = builder.add_edge(START, "tools").compile(checkpointer=checkpointer or InMemorySaver())
        self.id = thread_id or str(uuid.uuid4())
        self.config = {"configurable": {"thread_id": self.id}}

    @staticmethod
    def turn(*cells):
        calls = [{"name": "run_python", "args": {"code": code}, "id": str(uuid.uuid4())} for code in cells]
        return {"messages": [AIMessage("", tool_calls=calls)]}

    def step(self, given):
        """The question that the graph stopped at, or else its last message."""
        self.state = self.graph.invoke(given, self.config)
        return (
            self.state["__interrupt__"][0].value
            if "__interrupt__" in self.state
            else self.state["messages"][-1]
        )

    def run(self, *cells):
        return self.step(self.turn(*cells))

    def answer(self, decision):
        return self.step(Command(resume=decision))


def test_variables_last_and_threads_are_apart():
    ann, bob = Thread(), Thread()
    bob.graph = ann.graph
    ann.run("secret = 7; open('note', 'w').write('hi')")
    assert "NameError" in bob.run("secret").content
    assert "FileNotFoundError" in bob.run("open('note')").content
    assert ann.run("secret, open('note').read()").content == "(7, 'hi')"


def test_the_model_sees_only_the_code_argument():
    assert list(python_tool().tool_call_schema.model_json_schema()["properties"]) == ["code"]


def test_approve_edit_reject_and_refuse_reach_the_audit_log(audited):
    server, read_log = audited
    thread = Thread(review=Review(), server=server)
    assert thread.run("1 + 1").content == "2"

    question = thread.run(RISKY)
    assert (question["code"], question["findings"][0]["rule"]) == (RISKY, "import")
    rejected = thread.answer({"type": "reject", "message": "No sockets."})
    assert (rejected.status, rejected.content) == ("error", "Not run: the reviewer rejected it. No sockets.")

    thread.run(RISKY)
    assert "error" in thread.answer({"type": "maybe"})
    assert thread.answer({"type": "approve"}).content == "1"

    thread.run(RISKY)
    edited = thread.answer({"type": "edit", "code": "runs * 100"}).content
    assert "reviewer edited" in edited and edited.endswith("runs * 100\n[Result:]\n100")

    thread.run(RISKY)
    assert "refuses the reviewer's edit" in thread.answer({"type": "edit", "code": "os.system('ls')"}).content
    refused = thread.run("runs = 0\nos.system('ls')")
    assert refused.status == "error" and "line 2: os.system is blocked" in refused.content
    assert thread.run("runs").content == "1"

    server.close()
    log = sorted(read_log(), key=lambda line: line["time"])
    reviews = [line["metadata"]["review"] for line in log]
    decisions = ["allowed", "rejected", "approved", "approved", "refused", "refused", "allowed"]
    assert sorted(review["decision"] for review in reviews) == sorted(decisions)
    for line, review in zip(log, reviews, strict=True):
        ran = review["decision"] in ("allowed", "approved")
        assert (line["code_sha256"] == review["code_sha256"]) == ran
        assert line["metadata"]["thread_id"] == thread.id
        assert ran or review["findings"][0]["rule"] in ("import", "call")


def test_an_approval_covers_one_call_and_nothing_runs_twice():
    thread = Thread(review=Review())
    assert thread.run("first = 1", RISKY, "import ssl; third = 1")["code"] == RISKY
    thread.answer("approve")
    assert [message.status for message in thread.state["messages"][-3:]] == ["error", "success", "error"]
    assert thread.run("runs, 'first' in dir(), 'third' in dir()").content == "(1, False, False)"


def test_asyncio():
    async def main():
        thread = Thread(review=Review())
        assert "__interrupt__" in await thread.graph.ainvoke(thread.turn(RISKY), thread.config)
        state = await thread.graph.ainvoke(Command(resume="approve"), thread.config)
        assert state["messages"][-1].content == "1"

    asyncio.run(main())


def test_a_thread_goes_on_in_a_new_process(python, tmp_path):
    start = f"""
        import runpy
        from langgraph.checkpoint.sqlite import SqliteSaver
        from mayfly.langchain import Review
        sys.path.append({str(Path(__file__).parents[2])!r})
        saving = SqliteSaver.from_conn_string({str(tmp_path / "checkpoints")!r})
        options = dict(review=Review(), server=mayfly.Server(state={str(tmp_path)!r}))
        thread = runpy.run_path({__file__!r})["Thread"]("restart", saving.__enter__(), **options)
    """
    assert python(f"{start}    thread.run('runs = 41'); thread.run({RISKY!r})").wait() == 0
    assert python(f"{start}    print(thread.answer('approve').content)").communicate()[0] == "42\n"


def test_the_model_is_told_once_of_lost_state():
    thread = Thread()
    assert "sandbox" not in thread.run("x = 1").content
    mayfly.Sandbox(name=f"thread:{thread.id}").kill()
    told = thread.run("x").content
    assert told.startswith("[The sandbox was replaced") and "NameError" in told
    assert thread.run("2").content == "2"


def test_the_model_is_told_of_a_rollback(tmp_path):
    server = mayfly.Server(state=tmp_path)
    thread = Thread(server=server)
    others = set(live_children(os.getpid()))
    thread.run("x = 1")
    [serving] = set(live_children(os.getpid())) - others
    mayfly.Sandbox(name=f"thread:{thread.id}", server=server).pause()
    thread.run("x = 2")
    os.kill(serving, signal.SIGKILL)
    os.waitid(os.P_PID, serving, os.WEXITED | os.WNOWAIT)
    told = thread.run("x").content
    assert told.startswith("[The sandbox went back") and told.endswith("\n1")
    assert thread.run("x").content == "1"
    server.close()


def test_the_example():
    example = Path(__file__).parents[3] / "examples/langgraph_review.py"
    output = subprocess.run([sys.executable, example], stdout=subprocess.PIPE, text=True, check=True).stdout
    for expected in ("scripted", "os.system is blocked", "CPython", "The mean is 100.0."):
        assert expected in output
