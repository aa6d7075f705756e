"""One UPDATE or DELETE, run as many short transactions."""
