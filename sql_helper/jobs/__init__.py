"""Work that can be waited for, paged and cancelled.

A *call* is one request for a tool. Its work is a *job*, which keeps its rows in a *spool*. A job whose id has been
given to the caller is a *task*, and outlives its call.
"""
