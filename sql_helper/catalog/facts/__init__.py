"""Reads the guard's facts, and tests whether they still hold. Neither takes a lock on anything of the user's.

Each kind of object has a `.sql` file here, with up to three named parts:

- `meanings`: the oids that a name may mean. `wanted.name` is the name, and `{schema}` or `{schemas}` is where to look.
- `version`: a text that changes whenever the fact about `wanted.oid` does.
- `fact`: that fact, as its schema, its name, the stored trees that it may run, other objects that it leads to, and the
  rest of the fields of its type in `sql/facts.py`.

`look_up.sql` and `test.sql` put the parts together. Each has a row named `wanted` in scope, and picks the part by its
kind: `{version}` becomes `CASE WHEN wanted.kind IN ('function') THEN <that part of function.sql> WHEN … END`.

Oids from 16384 up belong to objects made after initdb.
"""
