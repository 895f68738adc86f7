"""A small piece of data analysis."""

import pandas

frame = pandas.DataFrame({"key": [i % 10 for i in range(1000)], "value": range(1000)})
print(frame.groupby("key")["value"].sum().max())
