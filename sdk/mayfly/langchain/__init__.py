"""A `run_python` tool for LangChain and LangGraph, with an optional review. Needs the extra `langchain`."""

try:
    from ._findings import Assessment, Finding
    from ._review import Review
    from ._tool import python_tool
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"mayfly.langchain needs {error.name}: pip install 'mayfly-sandbox[langchain]'", name=error.name
    ) from error

__all__ = ["Assessment", "Finding", "Review", "python_tool"]
