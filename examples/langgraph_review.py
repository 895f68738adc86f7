"""A LangGraph agent whose code is reviewed, then run in a sandbox.

No language model is called: the "model" is a script of four fixed tool calls, and the reviewer's answer is
scripted too. For a real agent, have `model` call a chat model that has the tool bound.

    pip install 'mayfly-sandbox[langchain]'
    python langgraph_review.py
"""

import uuid
from typing import Any

import mayfly
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from mayfly.langchain import Review, python_tool

SCRIPT = [
    "sales = [120, 80, 100]",  # low risk: it runs
    "import os\nos.system('rm -rf ~')",  # high: it is refused
    "import platform\nplatform.python_implementation()",  # medium: the graph stops and asks
    "sum(sales) / len(sales)",  # the variable is still there
]


def model(state: MessagesState) -> MessagesState:
    step = sum(isinstance(message, AIMessage) for message in state["messages"])
    if step == len(SCRIPT):
        return {"messages": [AIMessage(f"The mean is {state['messages'][-1].text}.")]}
    call = {"name": "run_python", "args": {"code": SCRIPT[step]}, "id": f"call-{step}"}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def main() -> None:
    print("The model and the reviewer in this example are scripted.")
    builder = StateGraph(MessagesState)
    builder.add_node("model", model)
    builder.add_node("tools", ToolNode([python_tool(review=Review())]))
    builder.add_edge(START, "model")
    builder.add_conditional_edges("model", tools_condition)
    builder.add_edge("tools", "model")
    graph: Any = builder.compile(checkpointer=InMemorySaver())

    thread_id = str(uuid.uuid4())
    config: RunnableConfig = {"configurable": {"thread_id": thread_id}}
    try:
        state = graph.invoke({"messages": [HumanMessage("What is the mean of our sales?")]}, config)
        while "__interrupt__" in state:
            for finding in state["__interrupt__"][0].value["findings"]:
                print(f"Approving in spite of line {finding['line']}: {finding['message']}")
            state = graph.invoke(Command(resume={"type": "approve"}), config)
        for message in state["messages"]:
            message.pretty_print()
    finally:
        mayfly.Sandbox(name=f"thread:{thread_id}").kill()


if __name__ == "__main__":
    main()
