"""Programs that the harness runs, in a VM or as a baseline. Each stands alone."""
