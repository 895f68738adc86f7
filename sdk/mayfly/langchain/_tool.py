"""The `run_python` tool: reviews a cell, then runs it in the sandbox of the conversation's thread.

The tool remembers nothing itself. A sandbox is found by its name, and each answer's artifact records the
sandbox's id and the cell's number, so the conversation shows whether state has been lost since.
"""

import hashlib
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import ToolRuntime
from langgraph.types import interrupt
from pydantic import BaseModel, Field

from .._calls import run
from .._sandbox import Sandbox
from .._server import Server
from ..aio import _asynchronous
from ._content import content_of, plain
from ._findings import Assessment
from ._review import Review

_NAME = "run_python"
_DESCRIPTION = (
    "Run Python in a private sandbox, as a notebook cell. Variables, imports and files last from one call "
    "to the next. You get what it prints, the value of its last expression, its figures, and any traceback."
)
_FINDINGS_MAX = 12  # so that an audit record stays within the server's limit
_REPLACED = "[The sandbox was replaced: the variables and files of earlier calls are gone.]"
_ROLLED_BACK = "[The sandbox went back to an earlier state: recent variables and files may be gone.]"
_DECISIONS = '{"type": "approve"}, {"type": "edit", "code": CODE} or {"type": "reject", "message": WHY}'


class _Arguments(BaseModel):
    code: str = Field(description="The Python to run.")


def _messages(state: Any) -> Sequence[Any]:
    if isinstance(state, list):
        return state
    messages = state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    return messages or ()


def _state_notes(messages: Sequence[Any], now: Mapping[str, Any]) -> list[str]:
    for message in reversed(messages):
        before = message.artifact if isinstance(message, ToolMessage) and message.name == _NAME else None
        if not isinstance(before, Mapping) or "sandbox_id" not in before:
            continue
        if before["sandbox_id"] != now["sandbox_id"]:
            return [_REPLACED]
        return [_ROLLED_BACK] if now["execution_count"] <= before["execution_count"] else []
    return []


def _report(code: str, assessment: Assessment) -> dict[str, Any]:
    return {
        "code_sha256": hashlib.sha256(code.encode(errors="surrogatepass")).hexdigest(),
        "risk": assessment.risk,
        "findings": [asdict(finding) for finding in assessment.findings[:_FINDINGS_MAX]],
        "finding_count": len(assessment.findings),
    }


def _ask(question: dict[str, Any]) -> Mapping[str, Any]:
    """Asks until the answer is a decision.

    LangGraph replays a thread's earlier answers, so raising on a bad one would fail every later attempt too.
    """
    while True:
        answer = interrupt(question)
        decision = answer if isinstance(answer, Mapping) else {"type": answer}
        kind = decision.get("type")
        if kind in ("approve", "reject") or (kind == "edit" and isinstance(decision.get("code"), str)):
            return decision
        question = {**question, "error": f"answer with {_DECISIONS}"}


@dataclass
class _Call:
    """One call of the tool. Its methods raise ToolException, which the model reads, if it may not run."""

    code: str
    call_id: str | None
    messages: Sequence[Any]
    server: Server | str | None
    audit: dict[str, Any]
    notes: list[str]

    def pass_review(self, review: Review) -> None:
        self._require_turn(review)
        assessment = self._assess(review, "allowed")
        if assessment.risk == "low":
            return
        findings = [asdict(finding) for finding in assessment.findings]
        decision = _ask(
            {"tool": _NAME, "tool_call_id": self.call_id, "code": self.code, "findings": findings}
        )
        if decision["type"] == "reject":
            raise self._refusal("rejected", f"the reviewer rejected it. {decision.get('message') or ''}")
        self.audit["review"]["decision"] = "approved"
        if decision["type"] == "edit":
            self.code = decision["code"]
            self.audit["original_review"] = self.audit["review"] | {"decision": "edited"}
            self._assess(review, "approved")
            self.notes.append(
                f"[The reviewer edited your code. This ran in its place:]\n{self.code}\n[Result:]"
            )

    def _require_turn(self, review: Review) -> None:
        """If a message has several calls and one needs approval, refuses all but the first that needs it.

        A ToolNode runs all its calls again after an interrupt, and hands out the answers in the order in
        which its threads happen to ask. A sibling would run twice, or take an approval meant for another.
        """
        last = next((message for message in reversed(self.messages) if isinstance(message, AIMessage)), None)
        calls = [call for call in last.tool_calls if call["name"] == _NAME] if last else []
        for call in calls if len(calls) > 1 else ():
            code = call["args"].get("code")
            if isinstance(code, str) and review.assess(code).risk == "medium":
                if call["id"] == self.call_id:
                    return
                raise ToolException("Not run: another call in this message needed approval. Send it again.")

    def _assess(self, review: Review, decision: str) -> Assessment:
        assessment = review.assess(self.code)
        self.audit["review"] = _report(self.code, assessment) | {"decision": decision}
        if assessment.risk == "high":
            reasons = [
                f"- line {item.line}: {item.message}" for item in assessment.findings if item.risk == "high"
            ]
            whose = "the reviewer's edit" if "original_review" in self.audit else "this code"
            raise self._refusal(
                "refused", "\n".join([f"the policy refuses {whose}:", *reasons[:_FINDINGS_MAX]])
            )
        return assessment

    def _refusal(self, decision: str, reason: str) -> ToolException:
        # The audit log has a line for each execution, so an empty program carries this record there.
        self.audit["review"]["decision"] = decision
        run("", metadata=self.audit, server=self.server)
        return ToolException(plain(f"Not run: {reason}").strip())


def python_tool(
    *,
    review: Review | None = None,
    prefix: str = "thread:",
    max_characters: int = 10_000,
    server: Server | str | None = None,
    **sandbox_options: Any,
) -> BaseTool:
    """The tool `run_python`. Each thread gets `mayfly.Sandbox(name=prefix + thread_id, **sandbox_options)`.

    With `review`, code of low risk runs, code of high risk is refused, and the rest interrupts the graph.
    The model sees at most `max_characters` of a cell's output.
    """
    if max_characters < 1:
        raise ValueError("`max_characters` must be at least 1")
    inspect.signature(Sandbox).bind(
        name=prefix, **sandbox_options
    )  # a mistake shows now, not mid-conversation

    def run_python(
        code: str,
        config: RunnableConfig,
        runtime: ToolRuntime[Any, Any] = None,  # type: ignore[assignment]  # absent outside a graph
    ) -> tuple[Any, dict[str, Any]]:
        thread_id = config.get("configurable", {}).get("thread_id")
        if thread_id is None:
            raise ValueError('run_python needs a thread: pass the config {"configurable": {"thread_id": ID}}')
        call_id, messages = (runtime.tool_call_id, _messages(runtime.state)) if runtime else (None, ())
        audit = {"thread_id": str(thread_id), "tool_call_id": call_id and call_id[:200]}
        call = _Call(code, call_id, messages, server, audit, notes=[])
        if review:
            call.pass_review(review)

        sandbox = Sandbox(name=f"{prefix}{thread_id}", server=server, **sandbox_options)
        result = sandbox.run_code(call.code, metadata=audit)
        artifact = {
            "sandbox_id": sandbox.id,
            "execution_count": result.execution_count,
            "status": result.status,
        }
        return content_of(result, _state_notes(messages, artifact) + call.notes, max_characters), artifact

    return StructuredTool.from_function(
        func=run_python,
        coroutine=_asynchronous(run_python),
        name=_NAME,
        description=_DESCRIPTION,
        args_schema=_Arguments,
        response_format="content_and_artifact",
        handle_tool_error=True,
    )
