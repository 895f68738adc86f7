"""The Python half of Mayfly's runner. It runs inside the guest, beside the job's own code."""
