"""Has IPython run the cells, if the image has it."""
