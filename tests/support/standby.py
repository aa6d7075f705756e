"""A streaming standby of a test's own cluster."""

import os
import shutil

from sql_helper.demo.cluster import HOST, USER


def follow(standby, primary):
    """Replaces the standby's data with a copy of the primary's."""
    standby.stop()
    primary.stop()
    shutil.rmtree(standby.data_dir)
    shutil.copytree(primary.data_dir, standby.data_dir)
    (standby.data_dir / "standby.signal").touch()
    source = f"host={HOST} port={primary.port} user={USER} password={primary.password}"
    (standby.data_dir / "postgresql.auto.conf").write_text(f"primary_conninfo = '{source}'\n")
    if os.name == "posix":
        owner = primary.data_dir.stat()
        for path in standby.data_dir, *standby.data_dir.rglob("*"):
            os.chown(path, owner.st_uid, owner.st_gid)
    standby.password = primary.password
    primary.start()
    standby.start()
