"""Fills a SQLite file in a hundred transactions, and queries it."""

import sqlite3

database = sqlite3.connect("shop.db")
database.execute("create table sales (item, price)")
database.execute("create index by_item on sales (item)")
for day in range(100):
    with database:
        database.executemany("insert into sales values (?, ?)", ((n * day % 997, n) for n in range(500)))
print(database.execute("select item, sum(price) from sales group by 1 order by 2 desc limit 3").fetchall())
