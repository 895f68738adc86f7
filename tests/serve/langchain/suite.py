"""LangChain's own conformance suite for sandboxes, on langchain-e2b. test_langchain.py runs it."""

import os

import e2b
import pytest
from langchain_e2b import E2BSandbox
from langchain_tests.integration_tests import SandboxIntegrationTests


class TestMayfly(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    def sandbox(self):
        assert all(
            os.environ[name].startswith("http://127.0.0.1:") for name in ("E2B_API_URL", "E2B_SANDBOX_URL")
        )
        with e2b.Sandbox.create(timeout=3600) as created:
            yield E2BSandbox(sandbox=created)
