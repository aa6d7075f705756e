"""Which compiled functions are harmless. Their bodies cannot be read, so this goes by label and by name."""

import re

from sql_helper.sql.keywords import words

# Labelled volatile because their results vary, though they change nothing.
_HARMLESS_VOLATILE = words("""
    random random_normal array_sample array_shuffle gen_random_uuid uuidv4 uuidv7 clock_timestamp timeofday pg_sleep
    current_query currval lastval currtid2 amvalidate lo_get
    pg_database_size pg_tablespace_size pg_relation_size pg_table_size pg_indexes_size pg_total_relation_size
    pg_partition_tree pg_partition_ancestors pg_sequence_last_value pg_get_sequence_data
    pg_lock_status pg_blocking_pids pg_safe_snapshot_blocking_pids pg_isolation_test_session_is_blocked
    pg_prepared_xact pg_xact_status txid_status pg_last_committed_xact pg_get_multixact_members
    pg_xact_commit_timestamp pg_xact_commit_timestamp_origin pg_notification_queue_usage
    pg_is_in_recovery pg_is_wal_replay_paused pg_get_wal_replay_pause_state pg_get_wal_resource_managers
    pg_current_wal_lsn pg_current_wal_insert_lsn pg_current_wal_flush_lsn pg_last_wal_receive_lsn
    pg_last_wal_replay_lsn pg_last_xact_replay_timestamp pg_get_wal_summarizer_state pg_available_wal_summaries
    pg_show_replication_origin_status pg_replication_origin_progress pg_replication_origin_session_is_setup
    pg_replication_origin_session_progress
    pg_control_checkpoint pg_control_init pg_control_recovery pg_control_system pg_current_logfile pg_jit_available
    pg_collation_actual_version pg_database_collation_actual_version pg_stat_have_stats pg_stat_clear_snapshot
    pg_get_aios pg_get_backend_memory_contexts pg_get_loaded_modules pg_get_shmem_allocations
    pg_get_shmem_allocations_numa pg_get_wait_events pg_hba_file_rules pg_ident_file_mappings
    pg_show_all_file_settings pg_ls_waldir pg_ls_tmpdir pg_ls_archive_statusdir pg_ls_logdir

    pg_stat_statements pg_stat_statements_info
    uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 normal_rand
    gen_salt gen_random_bytes fips_mode pgp_sym_encrypt pgp_sym_encrypt_bytea pgp_pub_encrypt pgp_pub_encrypt_bytea
    pgstattuple pgstattuple_approx pgstatindex pgstatginindex pgstathashindex pg_relpages pgrowlocks pg_freespace
    pg_buffercache_pages pg_buffercache_summary pg_buffercache_usage_counts
    pg_visibility pg_visibility_map pg_visibility_map_summary pg_check_frozen pg_check_visible
    ssl_is_used ssl_version ssl_cipher ssl_client_cert_present ssl_client_dn ssl_client_dn_field ssl_client_serial
    ssl_issuer_dn ssl_issuer_field ssl_extension_info
    get_raw_page page_header page_checksum heap_page_items tuple_data_split bt_metap bt_page_stats bt_page_items
    hypopg hypopg_get_indexdef hypopg_relation_size
    st_clusterkmeans st_generatepoints _postgis_stats _postgis_selectivity _postgis_join_selectivity
""")

# These are labelled stable all the same.
RUNS_GIVEN_SQL = re.compile(r"(table|schema|database)_to_xml(_and_xmlschema)?|crosstab\d*|connectby|xpath_table")
_USE_UP_A_TRANSACTION_ID = "txid_current", "pg_current_xact_id"

# Their effects end with the transaction, or are the use of a sequence.
FINE_IN_WRITES = words("""
    nextval setval pg_notify txid_current pg_current_xact_id pg_advisory_xact_lock pg_advisory_xact_lock_shared
    pg_try_advisory_xact_lock pg_try_advisory_xact_lock_shared
""")


def is_harmless(name: str, *, volatile: bool, shipped: bool) -> bool:
    """`shipped` functions come with PostgreSQL or an extension; another function could borrow a good name."""
    if not volatile:
        return not RUNS_GIVEN_SQL.fullmatch(name) and name not in _USE_UP_A_TRANSACTION_ID
    return shipped and (name in _HARMLESS_VOLATILE or name.startswith("pg_stat_get_"))
