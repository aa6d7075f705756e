"""SQL as text. No I/O.

Tokens stay in this package. The rest of the program gets a `Statement`, its typed `Command`, and the names it uses.
"""
