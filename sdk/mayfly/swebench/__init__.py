"""Grades SWE-bench predictions in Mayfly's VMs. Run it as `python -m mayfly.swebench`."""
